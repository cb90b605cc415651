package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// A trial takes one contender through the phases, in a project of its own.
type trial struct {
	label     string // the table's name for the cluster
	contender string
	variant   string
	workers   int
	open      func(ctx context.Context, dir string) (site, error)
}

// A site is a fresh project on some cloud.
type site struct {
	cloudsFile, cloud string
	record            func() (recording, error)
	close             func()
}

// A recording returns the requests that the cloud has answered since it began.
type recording func() ([]request, error)

type phase struct {
	name         string
	addedWorkers int
	destroy      bool
}

var phases = []phase{
	{name: "create"},
	{name: "no change"},
	{name: "add a worker", addedWorkers: 1},
	{name: "destroy", addedWorkers: 1, destroy: true},
}

type bench struct {
	timeline   bool
	contenders map[string]contender
	versions   map[string]string
	samples    []sample
}

// runTrials goes on after a trial fails, and prints the table of what it has even when interrupted.
func runTrials(ctx context.Context, o options, where string, trials []trial) error {
	b := bench{timeline: o.timeline, contenders: map[string]contender{}, versions: map[string]string{}}
	for _, name := range o.contenders {
		var err error
		if b.contenders[name], err = newContender(name, o); err != nil {
			return err
		}
	}
	failures := 0
	for _, t := range trials {
		err := b.run(ctx, t)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			log.Printf("%s, %s: %v", t.contender, t.label, err)
			failures++
		}
	}
	if len(b.samples) > 0 {
		fmt.Printf("\nOn %s; %s/%s with %s.\n\n", where, runtime.GOOS, runtime.GOARCH, count(runtime.NumCPU(), "core"))
		for _, name := range o.contenders {
			fmt.Printf("- %s: %s\n", name, b.versions[name])
		}
		fmt.Print("\n", table(b.samples))
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("interrupted; the last cluster is left as it was")
	case failures > 0:
		return fmt.Errorf("%d of %s failed", failures, count(len(trials), "trial"))
	}
	return nil
}

// run keeps the working folder of a trial that fails, for its logs and Terraform's state.
func (b *bench) run(ctx context.Context, t trial) error {
	dir, err := os.MkdirTemp("", "berth-bench-")
	if err != nil {
		return err
	}
	contender := b.contenders[t.contender]
	if b.versions[t.contender], err = contender.prepare(ctx, dir); err != nil {
		return err
	}
	site, err := t.open(ctx, dir)
	if err != nil {
		return err
	}
	defer site.close()
	project, err := login(ctx, site)
	if err != nil {
		return err
	}
	c, err := project.furnish(ctx, t.variant, dir)
	if err != nil {
		return err
	}
	before, err := project.census(ctx)
	if err != nil {
		return err
	}

	previous := before
	for _, p := range phases {
		c.workers = t.workers + p.addedWorkers
		used, requests, err := runPhase(ctx, contender, site, dir, c, p)
		if err != nil {
			return fmt.Errorf("%s in project %s: %w", p.name, site.cloud, err)
		}
		now, err := project.census(ctx)
		if err != nil {
			return err
		}
		problems := verifyBuilt(c, before, previous, now)
		if p.destroy {
			problems = verifyDestroyed(before, now)
		}
		if len(problems) > 0 {
			return fmt.Errorf("%s left project %s wrong, so its time does not count: %s", p.name, site.cloud, strings.Join(problems, "; "))
		}
		previous = now

		s := sample{cluster: t.label, phase: p.name, contender: t.contender, usage: used, requests: len(requests)}
		b.samples = append(b.samples, s)
		fmt.Println(s)
		if b.timeline {
			fmt.Println(timeline(requests))
		}
	}
	return os.RemoveAll(dir)
}

func runPhase(ctx context.Context, contender contender, site site, dir string, c cluster, p phase) (usage, []request, error) {
	argv, err := contender.command(dir, c.variables(), p.destroy)
	if err != nil {
		return usage{}, nil, err
	}
	recorded, err := site.record()
	if err != nil {
		return usage{}, nil, err
	}
	logFile := filepath.Join(dir, strings.ReplaceAll(p.name, " ", "-")+".log")
	used, err := measure(ctx, dir, logFile, []string{"OS_CLIENT_CONFIG_FILE=" + site.cloudsFile, "OS_CLOUD=" + site.cloud}, argv)
	if err != nil {
		return usage{}, nil, err
	}
	requests, err := recorded()
	return used, requests, err
}
