//! What the first release promised. Add to these files, and never edit what is here.

mod api;
mod api_0_2;
mod formats;
