"""Private namespaces for the tests that need servers, mounts or an init of their own."""

import contextlib
import subprocess

KINDS = {"mount": "mnt", "net": "net", "pid": "pid_for_children", "cgroup": "cgroup"}


class Namespace:
    def __init__(self, cli, holder, kinds):
        self.cli, self.holder, self.servers = cli, holder, []
        self.enter = ["nsenter", *(f"--{kind}=/proc/{holder.pid}/ns/{KINDS[kind]}" for kind in kinds)]
        self.enter += ["env", f"--chdir={cli.project.root}"]

    def run(self, *command):
        done = subprocess.run([*self.enter, *map(str, command)], env=self.cli.env, capture_output=True, text=True)
        assert done.returncode == 0, f"{command}: {done.stderr}"
        return done.stdout

    def serve(self, *command):
        """It ends with the namespace, which must have pids of its own."""
        with open(self.cli.scratch / "servers.log", "a") as log:
            argv = [*self.enter, *map(str, command)]
            self.servers.append(subprocess.Popen(argv, env=self.cli.env, stdout=log, stderr=log))

    def path(self, inside):
        return f"/proc/{self.holder.pid}/root{inside}"


@contextlib.contextmanager
def namespace(cli, *kinds, launcher=()):
    """Inside it, `cli` runs its commands there."""
    flags = [f"--{kind}" for kind in kinds] + ["--mount-proc"] * ("pid" in kinds)
    # As the first process, the shell also reaps orphans.
    command = [*launcher, "unshare", *flags, "--kill-child", "bash", "-c", "echo; read -r"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "the namespace could not be made"
        space = Namespace(cli, holder, kinds)
        cli.prefix = space.enter
        try:
            yield space
        finally:
            cli("daemon", "stop", code=None)
            cli.prefix = []
            holder.kill()
            for server in space.servers:
                server.wait()
