//! The `statewalk` command.

// Evaluation is mostly small allocations, from every thread at once.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    statewalk::cli::main_for_files()
}
