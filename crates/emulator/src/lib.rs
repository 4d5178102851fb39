//! A local Azure for compute pools.
