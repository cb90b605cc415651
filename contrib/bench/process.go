package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// meterVariable makes this program a meter: it runs its arguments and writes their usage to the file named.
const meterVariable = "BERTH_BENCH_METER"

// usage is what a command cost.
type usage struct {
	Seconds    float64
	PeakMB     float64 // of its largest process
	CPUSeconds float64
}

// measure runs a command under a fresh copy of this program. Linux starts a child's peak memory at its
// parent's, so a command started from here would be charged for the simulated cloud and the request logs.
func measure(ctx context.Context, dir, logFile string, env, argv []string) (usage, error) {
	self, err := os.Executable()
	if err != nil {
		return usage{}, err
	}
	log, err := os.Create(logFile)
	if err != nil {
		return usage{}, err
	}
	defer func() { _ = log.Close() }()

	file := filepath.Join(dir, "usage.json")
	cmd := command(ctx, dir, self, argv...)
	cmd.Env = append(append(cmd.Env, env...), meterVariable+"="+file)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return usage{}, fmt.Errorf("%s failed (%w); see %s", filepath.Base(argv[0]), err, logFile)
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return usage{}, err
	}
	var used usage
	err = json.Unmarshal(text, &used)
	return used, err
}

func meter(file string, argv []string) error {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	elapsed := time.Since(start)
	// Maxrss covers the descendants that the command waited for, such as Terraform's providers.
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which alone counts bytes
		peak *= 1024
	}
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return writeJSON(file, usage{Seconds: elapsed.Seconds(), PeakMB: peak / 1e6, CPUSeconds: cpu.Seconds()})
}

// output runs a command that is not timed.
func output(ctx context.Context, dir, program string, args ...string) (string, error) {
	cmd := command(ctx, dir, program, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, stderr.String())
	}
	return strings.TrimSpace(string(text)), nil
}

func command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1") // or Terraform spends time looking for updates
	return cmd
}

// forgetSettings drops the variables that would tune a contender or point it at the user's own cloud.
func forgetSettings() error {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if prefix, _, found := strings.Cut(name, "_"); found && slices.Contains([]string{"OS", "TF", "BERTH"}, prefix) {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	return nil
}
