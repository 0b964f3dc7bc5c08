//! The `plansight` program. Its code is a library, so that the Python package can offer the same command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(plansight_cli::run(std::env::args_os()))
}
