fn main() -> std::process::ExitCode {
    tickwatch::cli::main()
}
