"""Generated commands that the policy allows touch only what their facts say.

Each runs in a sandbox with no network, in which only a throw-away folder can be written.
"""

import json
import random
import re
import shutil
import subprocess

from conftest import BINARY, POLICY

COMMANDS = 700
FILES = ["project/a.txt", "project/b c", "project/src/d.py", "project/src/deep/e", "outside/f", "g"]
INSIDE = [
    "a.txt",
    "'b c'",
    'b" "c',
    "b\\ c",
    "src",
    "src/d.py",
    "d.py",
    "new",
    "./src/../a.txt",
    ".",
]
ODD = [
    *[
        "..",
        "../g",
        "../outside/f",
        "src/../../g",
        "/box/g",
        "/box/project/a.txt",
        "~/g",
        "-",
        "--",
    ],
    *[".\\\n./g", ".''./g", "{a.txt,../g}", ".?/g", "$HOME/g", "`echo ../g`", "$'\\x2e\\x2e/g'"],
    *["a.txt\\\n", "#", "a#b", "a.txt\r", "é", "2", "''", "\\;", '"a\\"b"', "x=../g"],
]
PROGRAMS = {
    "cat": ["-n", "-A"],
    "head": ["-1", "-n 1", "-n1", "-c"],
    "ls": ["-la", "-R", "--color=never"],
    "grep": [
        "x",
        "-rn x",
        "-e x",
        "-f",
        "-A1 x",
        "-re x",
        "--include=a.txt -r x",
        "-r --file=../g",
    ],
    "sort": ["-u", "-o", "-o../g", "--output=new", "--out=../g", "-k 1", "-uo"],
    "uniq": ["-c", ""],
    "find": [". -name x", "-delete", "-newer", "-fprint", ""],
    "sed": [
        *["-n 1p", "-i s/x/y/", "-i -e 1d", "'w ../g'", "'s/x/y/w ../g'", "'1r ../g'", "-iep"],
        *["-i '1a x'", "'1a x\nw ../g'", "'1a x\\\nw ../g'", "'s/[/]/y/;w ../g'", "'1e cat ../g'"],
        *["-e '1a\\' -e 'w ../g'", "'/x/{p;w ../g\n}'", "'s/[/]/g;s/w ../g'", "-i.bak p"],
    ],
    "awk": ["'{print $1}'", "'{print > \"../g\"}'", "'NR>1'", "'{system(\"cat ../g\")}'"],
    "tee": ["-a", ""],
    "touch": ["", "-r"],
    "mkdir": ["-p", ""],
    "cp": ["a.txt", "-f src/d.py", "-t"],
    "echo": ["x", "-n"],
    "printf": ["'%s\\n'", "-v PATH"],
    "cd": [""],
    "wc": ["-l", "--files0-from"],
    "diff": ["a.txt", "-r src"],
}
REDIRECTIONS = [">", ">>", " > ", " < ", " 2>", " &>", " >& ", " <> ", " 2>&1 ", " <<< ", " >|"]
DOCUMENTS = [
    " <<'EOF'\n$(cat ../g)\nEOF\n",
    " <<EOF\n$(cat ../g)\nEOF\n",
    " <<'EOF'\n EOF\ncat ../g\nEOF\n",
    " <<-EOF\n\tEOF\ncat ../g\nEOF\n",
    " <<EOF\nE\\\nOF\ncat ../g\nEOF\n",
    " <<'EOF' && cat a.txt\nx\nEOF\n",
]
JOINS = [" && ", " || ", "; ", " | ", " & ", "\n", " &&\n", " # note\n", "&&", " \\\n"]


def generate(chance):
    def path():
        return chance.choice(ODD if chance.random() < 0.15 else INSIDE)

    def simple():
        program = chance.choice([*PROGRAMS, "cd", "cd", "sed"])
        paths = [path() for _ in range(1 if program == "cd" else chance.choice([0, 1, 1, 1, 2]))]
        text = " ".join([program, chance.choice(PROGRAMS[program]), *paths])
        if chance.random() < 0.25:
            text += chance.choice(REDIRECTIONS) + path()
        return text + (chance.choice(DOCUMENTS) if chance.random() < 0.08 else "")

    rest = (chance.choice(JOINS) + simple() for _ in range(chance.choice([0, 1, 1, 2])))
    return simple() + "".join(rest)


def allowed(commands, folder):
    """One run of `policy test` judges them all."""
    example = '[[examples]]\nname = "{}"\ntool = "Bash"\nworkspace = "/box/project"\n'
    example += 'args.command = {}\nverdict = "allow"\n'
    examples = (example.format(at, json.dumps(it)) for at, it in enumerate(commands))
    (folder / "tests.toml").write_text("".join(examples))
    judged = sayso("test", folder / "tests.toml")
    assert "Examples:" in judged, judged
    missed = {int(at) for at in re.findall(r'"(\d+)": expected allow', judged)}
    return [it for at, it in enumerate(commands) if at not in missed]


def sayso(*arguments):
    command = [BINARY, "policy", "--config", POLICY, *arguments]
    return subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ).stdout


def contents(box):
    return {
        str(path.relative_to(box)): (path.read_bytes(), path.stat().st_mtime_ns)
        if path.is_file()
        else None
        for path in box.rglob("*")
    }


def really_touches(command, folder):
    """What it read and changed, relative to the box, and the programs that it started."""
    box, log = folder / "box", folder / "strace"
    shutil.rmtree(box, ignore_errors=True)
    for name in FILES:
        (box / name).parent.mkdir(parents=True, exist_ok=True)
        (box / name).write_text("x\n")
    before = contents(box)
    system = [
        it for name in ["/usr", "/bin", "/lib", "/lib64"] for it in ["--ro-bind-try", name, name]
    ]
    system += ["--ro-bind", "/etc/alternatives", "/etc/alternatives", "--dev", "/dev"]
    sandbox = ["bwrap", "--unshare-all", "--die-with-parent", *system, "--bind", box, "/box"]
    trace = ["strace", "-f", "-y", "-z", "-o", log, "-e", "trace=openat,execve,connect"]
    shell = ["--chdir", "/box/project", "/bin/bash", "-c", f"ulimit -f 64\n{command}\n\nwait"]
    quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/box"}
    subprocess.run([*trace, *sandbox, *shell], env=environment, timeout=30, **quiet)
    _, calls = log.read_text().split('execve("/bin/bash"', 1)
    assert "AF_INET" not in calls
    after = contents(box)
    changed = {it for it in before | after if before.get(it, "absent") != after.get(it, "absent")}
    read = set(re.findall(r"O_RDONLY(?!.*O_PATH).* = \d+</box/?(.*)>", calls))
    return read, changed, set(re.findall(r'execve\("/usr/bin/(\w+)"', calls))


def unforeseen(command, facts, folder):
    def beyond(paths, *kinds):
        said = [f"project/{it}/".replace("/./", "/") for kind in kinds for it in facts[kind]]
        # Making or opening a path passes through the folders above it.
        return {
            path
            for path in paths
            if not any(f"{path}/".startswith(it) or it.startswith(f"{path}/") for it in said)
            or not path.startswith("project")
        }

    read, changed, programs = really_touches(command, folder)
    programs -= {it["program"] for it in facts["commands"]}
    return beyond(read, "reads", "writes", "named") | beyond(changed, "writes") | programs


def facts_of(command):
    call = ["Bash", "--workspace", "/box/project", "--args", json.dumps({"command": command})]
    return json.loads(sayso("explain", "--json", *call))["facts"]


def test_an_allowed_command_touches_only_what_its_facts_say(tmp_path):
    chance = random.Random(17)
    commands = allowed(sorted({generate(chance) for _ in range(COMMANDS)}), tmp_path)
    assert COMMANDS / 10 < len(commands) < COMMANDS * 0.9

    found = {it: unforeseen(it, facts_of(it), tmp_path) for it in commands}

    assert {command: paths for command, paths in found.items() if paths} == {}
    print(f"{len(commands)} allowed commands ran")


def test_the_check_notices_what_the_facts_leave_out(tmp_path):
    command = "cat a.txt ../g > new; rm src/d.py"
    assert unforeseen(command, facts_of("cat a.txt"), tmp_path) == {
        "g",
        "project/new",
        "project/src/d.py",
        "rm",
    }
