// Command bench times Berth, and optionally kubespray's Terraform, through a cluster's life. See README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

type options struct {
	berth, lab                      string
	kubespray, terraform, providers string
	contenders, variants            []string
	workers, hosts                  []int
	runs, peerRuns                  int
	rttMS, foreign                  int
	keepPace, timeline, simulated   bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if file := os.Getenv(meterVariable); file != "" {
		return meter(file, os.Args[1:])
	}
	opts, err := parseFlags(os.Args[1:])
	if err != nil {
		return err
	}
	if err := forgetSettings(); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if opts.simulated {
		return benchSimulated(ctx, opts)
	}
	return benchLab(ctx, opts)
}

func parseFlags(args []string) (options, error) {
	o := options{variants: []string{plain}, workers: []int{3, 50}, hosts: []int{5, 50, 500}}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.berth, "berth", "bin/berth", "the `binary` to measure")
	flags.StringVar(&o.lab, "lab", "contrib/lab/lab", "the lab's `command`")
	flags.StringVar(&o.kubespray, "kubespray", "", "a kubespray checkout's `folder`, for the peer")
	flags.StringVar(&o.terraform, "terraform", "terraform", "the Terraform or OpenTofu `binary`")
	flags.StringVar(&o.providers, "providers", "", "a filesystem mirror's `folder`, with the providers openstack (1.x and 3.x), null and cloudinit")
	flags.Func("contenders", "a `list` out of "+strings.Join(allContenders, ",")+" (default berth, and with -kubespray the last two)", namesOf(&o.contenders, allContenders))
	known := slices.Sorted(maps.Keys(variants))
	flags.Func("variants", "a `list` out of "+strings.Join(known, ",")+"; the peer runs only plain (default plain)", namesOf(&o.variants, known))
	flags.Func("workers", "a `list` of worker counts (default 3,50)", numbersFrom(&o.workers, 0))
	flags.IntVar(&o.runs, "runs", 3, "rounds of Berth")
	flags.IntVar(&o.peerRuns, "peer-runs", 1, "rounds of the peer, shipped and tuned")
	flags.IntVar(&o.rttMS, "rtt", 30, "the round trip, in `milliseconds`")
	flags.BoolVar(&o.keepPace, "keep-pace", false, "leave the lab's pace as it is")
	flags.BoolVar(&o.timeline, "timeline", false, "print each phase's requests")
	flags.BoolVar(&o.simulated, "simulated", false, "measure how Berth scales, on the simulated cloud")
	flags.Func("hosts", "with -simulated, a `list` of cluster sizes (default 5,50,500)", numbersFrom(&o.hosts, fixedHosts))
	flags.IntVar(&o.foreign, "foreign", 3000, "with -simulated, other people's servers and ports in the crowded project")
	if err := flags.Parse(args); err != nil {
		return o, err
	}

	if o.contenders == nil {
		o.contenders = []string{berthName}
		if o.kubespray != "" {
			o.contenders = append(o.contenders, shippedName, tunedName)
		}
	}
	hasPeer := slices.ContainsFunc(o.contenders, isPeer)
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q; lists take commas and no spaces", flags.Arg(0))
	case o.runs < 1 || o.peerRuns < 1:
		return o, errors.New("-runs and -peer-runs must be at least 1; leave a contender out with -contenders")
	case o.rttMS < 0 || o.foreign < 0:
		return o, errors.New("-rtt and -foreign cannot be negative")
	case hasPeer && o.simulated:
		return o, errors.New("the peer runs on the lab only, not with -simulated")
	case hasPeer && (o.kubespray == "" || o.providers == ""):
		return o, errors.New("the peer needs both -kubespray and -providers")
	case hasPeer && !slices.Contains(o.variants, plain):
		return o, errors.New("the peer runs only the plain cluster; add plain to -variants")
	}
	return o, nil
}

func namesOf(into *[]string, known []string) func(string) error {
	return func(list string) error {
		*into = strings.Split(list, ",")
		for _, name := range *into {
			if !slices.Contains(known, name) {
				return fmt.Errorf("%q is not one of %s", name, strings.Join(known, ", "))
			}
		}
		return nil
	}
}

func numbersFrom(into *[]int, least int) func(string) error {
	return func(list string) error {
		*into = nil
		for word := range strings.SplitSeq(list, ",") {
			n, err := strconv.Atoi(word)
			if err != nil || n < least {
				return fmt.Errorf("%q is not a whole number from %d up", word, least)
			}
			*into = append(*into, n)
		}
		return nil
	}
}
