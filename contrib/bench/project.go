package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"
	"go.yaml.in/yaml/v3"
)

// project looks at the cloud with none of Berth's code, so that no contender is its own judge.
type project struct {
	id                                       string
	compute, network, volume, image, octavia *gophercloud.ServiceClient
}

// resource has the fields that verification reads, of whatever kind.
type resource struct {
	ID                 string `json:"id"`
	Name               string `json:"name"`
	Status             string `json:"status"`
	ProvisioningStatus string `json:"provisioning_status"`
	Address            string `json:"address"`
	FloatingIP         string `json:"floating_ip_address"`
	DeviceID           string `json:"device_id"`
	PortID             string `json:"port_id"`
	VIPPortID          string `json:"vip_port_id"`
	FixedIPs           []struct {
		Address string `json:"ip_address"`
	} `json:"fixed_ips"`
	Keypair *resource `json:"keypair"` // Nova wraps each of these
}

// census holds a project's resources by kind, as the API names them, and by ID.
type census map[string]map[string]resource

func credentials(s site) (gophercloud.AuthOptions, error) {
	text, err := os.ReadFile(s.cloudsFile)
	if err != nil {
		return gophercloud.AuthOptions{}, err
	}
	var file struct {
		Clouds map[string]struct{ Auth map[string]string }
	}
	err = yaml.Unmarshal(text, &file)
	auth := file.Clouds[s.cloud].Auth
	return gophercloud.AuthOptions{
		IdentityEndpoint: auth["auth_url"], Username: auth["username"], Password: auth["password"],
		DomainID: "default", TenantName: auth["project_name"], AllowReauth: true,
	}, err
}

func login(ctx context.Context, s site) (project, error) {
	auth, err := credentials(s)
	if err != nil {
		return project{}, err
	}
	provider, err := openstack.AuthenticatedClient(ctx, auth)
	if err != nil {
		return project{}, err
	}
	token, ok := provider.GetAuthResult().(tokens.CreateResult)
	if !ok {
		return project{}, errors.New("the login gave no Keystone v3 token")
	}
	scope, err := token.ExtractProject()
	if err != nil {
		return project{}, err
	}
	p := project{id: scope.ID}
	var endpoint gophercloud.EndpointOpts
	var errs [5]error
	p.compute, errs[0] = openstack.NewComputeV2(provider, endpoint)
	p.network, errs[1] = openstack.NewNetworkV2(provider, endpoint)
	p.volume, errs[2] = openstack.NewBlockStorageV3(provider, endpoint)
	p.octavia, errs[3] = openstack.NewLoadBalancerV2(provider, endpoint)
	p.image, errs[4] = openstack.NewImageV2(provider, endpoint)
	return p, errors.Join(errs[:]...)
}

// furnish gets what a user has before the first run: a key, the external network's ID and any addresses to supply.
func (p project) furnish(ctx context.Context, variant, dir string) (cluster, error) {
	c := cluster{variant: variant, keyFile: filepath.Join(dir, "key.pub")}
	networks, err := list(ctx, p.network, "networks?router:external=true&name=public", "networks")
	if err != nil {
		return c, err
	}
	if len(networks) != 1 {
		return c, fmt.Errorf("found %d external networks named public, not one", len(networks))
	}
	c.externalNet = networks[0].ID
	for variant == supplied && len(c.addresses) < fixedHosts+1 {
		ip, err := floatingips.Create(ctx, p.network, floatingips.CreateOpts{FloatingNetworkID: c.externalNet}).Extract()
		if err != nil {
			return c, err
		}
		c.addresses = append(c.addresses, ip.FloatingIP)
	}
	return c, writePublicKey(c.keyFile)
}

func (p project) census(ctx context.Context) (census, error) {
	found := census{}
	var errs []error
	add := func(client *gophercloud.ServiceClient, path, kind string) {
		resources, err := list(ctx, client, path, kind)
		errs = append(errs, err)
		if found[kind] == nil {
			found[kind] = map[string]resource{}
		}
		for _, r := range resources {
			if r.Keypair != nil {
				r = resource{ID: r.Keypair.Name, Name: r.Keypair.Name}
			}
			found[kind][r.ID] = r
		}
	}
	own := "?project_id=" + p.id
	add(p.compute, "servers/detail", "servers")
	add(p.compute, "os-keypairs", "keypairs")
	add(p.compute, "os-server-groups", "server_groups")
	add(p.volume, "volumes/detail", "volumes")
	add(p.network, "security-groups"+own, "security_groups")
	for _, kind := range []string{"networks", "subnets", "routers", "ports", "floatingips"} {
		add(p.network, kind+own, kind)
	}
	for _, kind := range []string{"loadbalancers", "listeners", "pools", "healthmonitors"} {
		add(p.octavia, "lbaas/"+kind, kind)
	}
	for pool := range found["pools"] {
		add(p.octavia, "lbaas/pools/"+pool+"/members", "members")
	}
	return found, errors.Join(errs...)
}

// list reads every page of a collection. All four services lay their pages out alike.
func list(ctx context.Context, client *gophercloud.ServiceClient, path, kind string) ([]resource, error) {
	var all []resource
	for url := client.ServiceURL(path); url != ""; {
		var page map[string]json.RawMessage
		if _, err := client.Get(ctx, url, &page, nil); err != nil { //nolint:bodyclose // Get closes it
			return nil, err
		}
		var resources []resource
		if err := json.Unmarshal(page[kind], &resources); err != nil {
			return nil, fmt.Errorf("reading %s: %w", url, err)
		}
		all = append(all, resources...)
		var links []gophercloud.Link
		if text, paged := page[kind+"_links"]; paged {
			if err := json.Unmarshal(text, &links); err != nil {
				return nil, fmt.Errorf("reading %s: %w", url, err)
			}
		}
		url = ""
		for _, link := range links {
			if link.Rel == "next" {
				url = link.Href
			}
		}
	}
	return all, nil
}
