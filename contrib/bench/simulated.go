package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/networks"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/subnets"

	"berth/contrib/simcloud"
)

// benchSimulated shows how Berth's own cost grows with the cluster, and with what else is in the project.
func benchSimulated(ctx context.Context, o options) error {
	var trials []trial
	add := func(name, variant string, hosts, foreign int) {
		for _, contender := range o.contenders {
			trials = append(trials, trial{
				label: label(name, variant), contender: contender, variant: variant, workers: hosts - fixedHosts,
				open: func(ctx context.Context, dir string) (site, error) { return simulatedProject(ctx, dir, foreign) },
			})
		}
	}
	for range o.runs {
		for _, variant := range o.variants {
			for _, hosts := range o.hosts {
				add(count(hosts, "host"), variant, hosts, 0)
			}
			if smallest := slices.Min(o.hosts); o.foreign > 0 {
				add(fmt.Sprintf("%d hosts among %d", smallest, o.foreign), variant, smallest, o.foreign)
			}
		}
	}
	return runTrials(ctx, o, "the simulated cloud", trials)
}

// simulatedProject starts a cloud of its own, whose one project already holds so many foreign servers.
func simulatedProject(ctx context.Context, dir string, foreign int) (site, error) {
	cloud := simcloud.New(simcloud.Profile{PageSize: 1000}) // Nova's and Octavia's default
	member := cloud.AddProject("bench")
	log := &requestLog{cloud: cloud}
	endpoint, err := simcloud.Listen(log, simcloud.Profile{}, dir)
	if err != nil {
		return site{}, err
	}
	s := site{cloudsFile: filepath.Join(dir, "clouds.yaml"), cloud: member.Name, record: log.record, close: func() { _ = endpoint.Close() }}
	err = errors.Join(
		liftQuotas(ctx, endpoint.URL, cloud.Token(cloud.Admin()), member.ID),
		writeJSON(s.cloudsFile, variables{"clouds": variables{s.cloud: endpoint.CloudEntry(member)}}),
	)
	if err == nil && foreign > 0 {
		err = crowd(ctx, s, foreign)
	}
	if err != nil {
		s.close()
	}
	return s, err
}

func liftQuotas(ctx context.Context, url, adminToken, project string) error {
	admin := &gophercloud.ServiceClient{ProviderClient: &gophercloud.ProviderClient{TokenID: adminToken}}
	for path, limits := range map[string]variables{
		simcloud.Compute + "/v2.1/os-quota-sets/": {"quota_set": variables{"instances": -1, "cores": -1, "ram": -1}},
		simcloud.Network + "/v2.0/quotas/":        {"quota": variables{"port": -1}},
	} {
		if _, err := admin.Put(ctx, url+path+project, limits, nil, &gophercloud.RequestOpts{OkCodes: []int{http.StatusOK}}); err != nil { //nolint:bodyclose // Put closes it
			return err
		}
	}
	return nil
}

// crowd fills the project with somebody else's servers, each with a port.
func crowd(ctx context.Context, s site, count int) error {
	p, err := login(ctx, s)
	if err != nil {
		return err
	}
	images, err := list(ctx, p.image, "images", "images")
	if err != nil {
		return err
	}
	network, err := networks.Create(ctx, p.network, networks.CreateOpts{Name: "other"}).Extract()
	if err != nil {
		return err
	}
	if err := subnets.Create(ctx, p.network, subnets.CreateOpts{NetworkID: network.ID, CIDR: "10.128.0.0/16", IPVersion: 4}).Err; err != nil {
		return err
	}
	for i := range count {
		name := fmt.Sprintf("other-%d", i)
		port, err := ports.Create(ctx, p.network, ports.CreateOpts{Name: name, NetworkID: network.ID}).Extract()
		if err != nil {
			return err
		}
		server := servers.CreateOpts{Name: name, FlavorRef: flavor, ImageRef: images[0].ID, Networks: []servers.Network{{Port: port.ID}}}
		if err := servers.Create(ctx, p.compute, server, nil).Err; err != nil {
			return err
		}
	}
	return nil
}

// requestLog notes what the lab's gate does.
type requestLog struct {
	cloud    http.Handler
	mu       sync.Mutex
	requests []request
}

var services = []string{simcloud.Identity, simcloud.Network, simcloud.Compute, simcloud.Image, simcloud.Volume, simcloud.LoadBalancer}

func (l *requestLog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start, reply := time.Now(), httptest.NewRecorder()
	l.cloud.ServeHTTP(reply, r)
	l.mu.Lock()
	l.requests = append(l.requests, request{
		Start: float64(start.UnixMicro()) / 1e6, MS: time.Since(start).Seconds() * 1000, Method: r.Method, Path: r.URL.Path, Status: reply.Code,
		Port: slices.IndexFunc(services, func(prefix string) bool { return strings.HasPrefix(r.URL.Path, prefix) }),
	})
	l.mu.Unlock()
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // fails only if the client has gone
}

func (l *requestLog) record() (recording, error) {
	l.take()
	return func() ([]request, error) { return l.take(), nil }, nil
}

func (l *requestLog) take() (requests []request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	requests, l.requests = l.requests, nil
	return requests
}
