//! The XXL-JOB source without its SQL, which `tests/real` covers.

mod agent;
mod jobs;
mod log;
mod world;
