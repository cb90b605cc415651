package harness

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// Input is the module's arguments.
type Input map[string]any

// Cluster returns the smallest useful input: the cluster named demo, with one
// master on an allocated address. Further variables come as pairs of name and value.
func Cluster(pairs ...any) Input {
	return Input{"cluster_name": "demo", "image": "ubuntu-24.04", "k8s_allowed_remote_ips": []string{"192.0.2.0/24"}}.With(pairs...)
}

// Absent returns the input that destroys the cluster named demo.
func Absent(pairs ...any) Input {
	return Input{"cluster_name": "demo", "state": "absent"}.With(pairs...)
}

// With returns a copy with these pairs of name and value set.
func (in Input) With(pairs ...any) Input {
	changed := maps.Clone(in)
	for pair := range slices.Chunk(pairs, 2) {
		changed[pair[0].(string)] = pair[1]
	}
	return changed
}

// Without returns a copy that lacks these variables.
func (in Input) Without(names ...string) Input {
	changed := maps.Clone(in)
	maps.DeleteFunc(changed, func(name string, _ any) bool { return slices.Contains(names, name) })
	return changed
}

// String returns the input as JSON.
func (in Input) String() string { return Object(in).String() }

// Run gives the binary the input on stdin, and waits for it.
func (e *Env) Run(in Input) *Result {
	e.t.Helper()
	return e.Start(in).Wait()
}

// Start is Run without the wait.
func (e *Env) Start(in Input) *Process {
	e.t.Helper()
	return e.StartProgram(in.String(), Binary(e.t))
}

// Module runs the binary as Ansible does, with the path of a file of arguments.
func (e *Env) Module(in Input) *Result {
	e.t.Helper()
	return e.Command(e.WriteFile("args", in.String()))
}

// Command runs the binary with these arguments and nothing on stdin.
func (e *Env) Command(args ...string) *Result {
	e.t.Helper()
	return e.StartProgram("", Binary(e.t), args...).Wait()
}

// A Process is a program that runs in an Env.
type Process struct {
	env            *Env
	command        *exec.Cmd
	input          string
	firstRequest   int
	stdout, stderr transcript
	exited         chan struct{}
}

// A transcript can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// StartProgram starts any program in Home, with Vars as its environment, and GORACE under -race.
func (e *Env) StartProgram(stdin, program string, args ...string) *Process {
	e.t.Helper()
	p := &Process{env: e, command: exec.Command(program, args...), input: stdin, firstRequest: len(e.Gate.Log()), exited: make(chan struct{})}
	p.command.Dir, p.command.Env, p.command.WaitDelay = e.Home, e.Environ(), 10*time.Second
	if underRaceDetector() {
		p.command.Env = append(p.command.Env, e.watchForRaces())
	}
	p.command.Stdin, p.command.Stdout, p.command.Stderr = strings.NewReader(stdin), &p.stdout, &p.stderr
	e.mu.Lock()
	defer e.mu.Unlock()
	check(e.t, p.command.Start())
	e.processes = append(e.processes, p)
	go func() {
		_ = p.command.Wait()
		close(p.exited)
	}()
	return p
}

// Kill ends the programs that this Env started, with no warning, and returns once they are dead.
func (e *Env) Kill() {
	for _, p := range e.Signal(os.Kill) {
		<-p.exited
	}
}

// Signal sends a signal to the programs that this Env started, and returns them.
func (e *Env) Signal(signal os.Signal) []*Process {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.processes {
		_ = p.command.Process.Signal(signal) // It may have exited.
	}
	return slices.Clone(e.processes)
}

// Stderr returns what the program has written there so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited is closed when the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// Wait returns the result once the program has ended. If it was killed, Wait
// also drains its last requests, which would otherwise pass for the next run's.
func (p *Process) Wait() *Result {
	t := p.env.t
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		t.Fatalf("%v has not ended:\n%s", p.command.Args, p.Stderr())
	}
	r := &Result{
		t: t, call: strings.Join(p.command.Args[1:], " ") + p.input,
		Exit: p.command.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.Stderr(),
	}
	if r.Killed() {
		p.env.Drain()
	}
	r.Requests = p.env.Gate.Log()[p.firstRequest:]
	_ = json.Unmarshal([]byte(r.Stdout), &r.JSON)
	return r
}
