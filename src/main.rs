fn main() -> std::process::ExitCode {
    tickwatch::cli::main(std::env::args_os())
}
