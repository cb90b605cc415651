package harness

import (
	"crypto/rand"
	"strings"
)

// typist runs a program with a terminal as its stdin, and types a file's text once that file exists.
const typist = `
import os, pathlib, pty, subprocess, sys, time
answer = pathlib.Path(sys.argv[1])
keyboard, terminal = pty.openpty()
program = subprocess.Popen(sys.argv[2:], stdin=terminal)
while program.poll() is None and not (answer.exists() and answer.read_bytes()):
    time.sleep(0.02)
if program.poll() is None:
    os.write(keyboard, answer.read_bytes())
sys.exit(program.wait())
`

// A Prompt is a command that waits for the answer to its question.
type Prompt struct {
	*Process
	answerFile string
}

// Prompt starts the binary on a terminal, and returns once it has asked its question.
func (e *Env) Prompt(args ...string) Prompt {
	e.t.Helper()
	file := "answer-" + rand.Text()
	p := e.StartProgram("", "python3", append([]string{"-c", typist, file, Binary(e.t)}, args...)...)
	e.Until("the question", func() bool {
		select {
		case <-p.Exited():
			e.t.Fatalf("%v ended without a question:\n%s", args, p.Wait())
		default:
		}
		return strings.Contains(p.Stderr(), "[yes/no]")
	})
	return Prompt{p, file}
}

// Answer types a line, and waits for the command to end.
func (p Prompt) Answer(line string) *Result {
	p.env.t.Helper()
	p.env.WriteFile(p.answerFile, line+"\n")
	return p.Wait()
}
