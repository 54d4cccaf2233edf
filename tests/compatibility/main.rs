//! What users stored with each release still opens. The fixtures beside this file are never edited.

mod formats;
