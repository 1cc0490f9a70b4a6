//! The wire forms of the model, and finding a front end.

mod locate;
mod wire;
