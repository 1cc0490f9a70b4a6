//! The search on scripted runs, with no real clock.

mod budget;
mod causes;
mod script;
mod time;
