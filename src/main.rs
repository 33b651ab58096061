fn main() -> std::process::ExitCode {
    acg::surface::cli::main()
}
