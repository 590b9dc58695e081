fn main() -> std::process::ExitCode {
    caravan_node::cli::main()
}
