//! Databases that earlier versions wrote.

mod story;
