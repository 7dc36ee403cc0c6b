fn main() -> std::process::ExitCode {
    kubectl_lab::main(std::env::args_os())
}
