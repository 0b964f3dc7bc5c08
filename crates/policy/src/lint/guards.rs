//! Guards that can never apply.
