//! The system calls that TCP and UDP have in common.

mod descriptors;
pub(crate) mod poller;
pub mod socket;

pub use descriptors::allow_descriptors;
