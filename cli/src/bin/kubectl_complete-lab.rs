//! kubectl runs a program of this name to complete `kubectl lab`.

fn main() -> std::process::ExitCode {
    let command = ["kubectl-lab", "__complete", "--"].map(Into::into);
    kubectl_lab::main(command.into_iter().chain(std::env::args_os().skip(1)))
}
