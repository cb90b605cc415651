// Command simcloud serves the simulated cloud on loopback until it is stopped.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"

	"berth/contrib/simcloud"
)

var (
	profileNames = strings.Join(slices.Sorted(maps.Keys(simcloud.Profiles)), ", ")

	cloudsYAML  = flag.String("clouds-yaml", "", "where to write a clouds.yaml whose cloud is named simulated; once the `file` is there, the cloud is ready")
	floatingIPs = flag.Int("floating-ips", 0, "allocate this `number` of floating IPs, from 127.77.1.1 on, and print them")
	profileName = flag.String("profile", "plain", "the `vendor` to play: "+profileNames)
	roundTrip   = flag.Duration("rtt", 0, "delay every request by this `duration`, such as 150ms")
	pace        = flag.Duration("pace", 20*time.Millisecond, "the `duration` of one asynchronous step: a boot is two, a new load balancer three")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "simcloud:", err)
		os.Exit(1)
	}
}

func run() error {
	profile, known := simcloud.Profiles[*profileName]
	switch {
	case *cloudsYAML == "" || flag.NArg() > 0:
		return errors.New("usage: simcloud --clouds-yaml FILE [OPTIONS]; --help lists them")
	case !known:
		return fmt.Errorf("there is no profile %q; there are %s", *profileName, profileNames)
	}
	stopped, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	cloud := simcloud.New(profile)
	cloud.SetPace(*pace)
	project := cloud.AddProject("demo")
	endpoint, err := simcloud.Listen(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(*roundTrip)
		cloud.ServeHTTP(w, r)
	}), profile, filepath.Dir(*cloudsYAML))
	if err != nil {
		return err
	}
	for _, address := range cloud.AllocateFloatingIPs(project, *floatingIPs) {
		fmt.Println(address)
	}
	if err := writeClouds(*cloudsYAML, endpoint.CloudEntry(project)); err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "simcloud: a simulated OpenStack listens on", endpoint.URL)
	<-stopped.Done()
	return endpoint.Close()
}

// writeClouds renames the file into place, so that whoever waits for it never reads half of it.
func writeClouds(path string, entry simcloud.Object) error {
	text, err := yaml.Marshal(simcloud.Object{"clouds": simcloud.Object{"simulated": entry}})
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
