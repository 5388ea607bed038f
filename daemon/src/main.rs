fn main() -> std::process::ExitCode {
    termgate::main()
}
