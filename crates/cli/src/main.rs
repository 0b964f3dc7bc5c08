//! The `plansight` program. Its code is a library, so that the Python package can offer the same command.

use std::process::ExitCode;

/// Statements make many small allocations, and a log takes about a fifth less time than with the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(plansight_cli::run(std::env::args_os()))
}
