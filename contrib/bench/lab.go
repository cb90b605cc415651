package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// benchLab runs every contender on the lab, round by round, so that none has the lab's better hours to itself.
func benchLab(ctx context.Context, o options) (err error) {
	var trials []trial
	for round := range max(o.runs, o.peerRuns) {
		for _, workers := range o.workers {
			for _, variant := range o.variants {
				for _, name := range o.contenders {
					if !isPeer(name) && round < o.runs || isPeer(name) && round < o.peerRuns && variant == plain {
						trials = append(trials, trial{
							label: label(count(workers, "worker"), variant), contender: name, variant: variant, workers: workers,
							open: func(ctx context.Context, _ string) (site, error) { return labProject(ctx, o.lab) },
						})
					}
				}
			}
		}
	}
	if o.keepPace {
		return runTrials(ctx, o, "the lab, at the pace it had", trials)
	}

	defer func() {
		_, resetErr := output(context.WithoutCancel(ctx), "", o.lab, "set")
		err = errors.Join(err, resetErr)
	}()
	pace := []string{fmt.Sprintf("rtt_ms=%d", o.rttMS), "boot_s=10", "lb_boot_s=10", "lb_change_s=1"}
	if _, err := output(ctx, "", o.lab, append([]string{"set"}, pace...)...); err != nil {
		return fmt.Errorf("setting the pace (is the lab up?): %w", err)
	}
	return runTrials(ctx, o, "the lab, at "+strings.Join(pace, " "), trials)
}

var cloudsFileInExport = regexp.MustCompile(`OS_CLIENT_CONFIG_FILE=(.+) OS_CLOUD=`)

func labProject(ctx context.Context, lab string) (site, error) {
	name := "bench-" + time.Now().Format("0102-150405.000")
	export, err := output(ctx, "", lab, "project", name)
	if err != nil {
		return site{}, err
	}
	match := cloudsFileInExport.FindStringSubmatch(export)
	if match == nil {
		return site{}, fmt.Errorf("lab project printed %q, which names no clouds.yaml", export)
	}
	requests := filepath.Join(filepath.Dir(match[1]), "requests.jsonl")
	return site{cloudsFile: match[1], cloud: name, record: func() (recording, error) { return recordLab(requests) }, close: func() {}}, nil
}

// recordLab starts reading the lab's request log at its end. The log does not say whose a request is.
func recordLab(file string) (recording, error) {
	before, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	time.Sleep(time.Second)
	start, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if start.Size() != before.Size() {
		log.Print("somebody else is using the lab: their requests and their load count in the next measurement")
	}
	return func() ([]request, error) {
		text, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer func() { _ = text.Close() }()
		if _, err := text.Seek(start.Size(), io.SeekStart); err != nil {
			return nil, err
		}
		return readRequests(text)
	}, nil
}

func readRequests(lines io.Reader) ([]request, error) {
	var requests []request
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var r request
		if err := decoder.Decode(&r); err != nil {
			return nil, fmt.Errorf("reading the lab's request log: %w", err)
		}
		requests = append(requests, r)
	}
	return requests, nil
}
