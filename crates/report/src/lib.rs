//! Plots and a self-contained page, from plain data. Plotters draws the files, and the scripts here draw the page.
//!
//! Use it through the `motes` crate. What that does not re-export may change in any release.

#[doc(hidden)]
pub mod chart;
#[doc(hidden)]
pub mod page;
#[doc(hidden)]
pub mod plot;
#[doc(hidden)]
pub mod thinned;
#[doc(hidden)]
pub mod viewer;
