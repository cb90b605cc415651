package cloud

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// novaMicroversion is Pike's. From 2.47 on a server names its flavor even after the flavor is deleted.
const novaMicroversion = "2.52"

var versionSuffix = regexp.MustCompile(`/v2(\.\d+)?$`)

// findServices reads endpoints straight from the catalog: gophercloud's discovery would cost a request for each.
func (c *Client) findServices(catalog []tokens.CatalogEntry) (err error) {
	if c.region, err = c.chooseRegion(catalog); err != nil {
		return err
	}
	compute, computeErr := c.locate(catalog, required, "compute")
	network, networkErr := c.locate(catalog, required, "network")
	image, imageErr := c.locate(catalog, required, "image")
	volume, volumeErr := c.locate(catalog, optional, "volumev3", "block-storage", "block-store", "volumev2", "volume")
	balancer, balancerErr := c.locate(catalog, optional, "load-balancer")
	if err := cmp.Or(computeErr, networkErr, imageErr, volumeErr, balancerErr); err != nil {
		return err
	}
	root := func(url string) string { return versionSuffix.ReplaceAllString(url, "") }
	c.neutron = c.newService("Neutron", root(network)+"/v2.0")
	c.ports, c.locks = c.newService("Neutron", c.neutron.base), c.newService("Neutron", c.neutron.base)
	c.glance = c.newService("Glance", root(image)+"/v2")
	c.nova = c.newService("Nova", novaURL(compute))
	c.nova.headers = map[string]string{"X-OpenStack-Nova-API-Version": novaMicroversion, "OpenStack-API-Version": "compute " + novaMicroversion}
	if volume != "" {
		c.cinder = c.newService("Cinder", cinderURL(volume, c.project))
	}
	if balancer != "" {
		c.octavia = c.newService("Octavia", root(balancer)+"/v2.0/lbaas") // Queens has no /v2
	}
	return nil
}

const required, optional = true, false

// locate returns the URL of the service that has these types, the best first. A setting may start with any of them.
// An optional service that the catalog lacks has no URL, unless a setting of its own says where to find it.
func (c *Client) locate(catalog []tokens.CatalogEntry, needed bool, types ...string) (string, error) {
	s := c.settings
	var ownKeys []string
	own := func(setting string) string {
		for _, kind := range types {
			key := strings.ReplaceAll(kind, "-", "_") + "_" + setting
			if s.get(key) != "" {
				ownKeys = append(ownKeys, key)
				return s.get(key)
			}
		}
		return ""
	}
	if override := cmp.Or(own("endpoint_override"), own("endpoint")); override != "" {
		address, err := parseServiceURL(strings.ReplaceAll(s.inRegion(override), "%(project_id)s", c.project))
		if err != nil {
			return "", fmt.Errorf("%s %w", s.where(ownKeys[0]), err)
		}
		return strings.TrimRight(address.String(), "/"), nil
	}

	wanted := endpointFilter{
		types:      types,
		name:       own("service_name"),
		region:     cmp.Or(own("region_name"), c.region),
		interfaces: cmp.Or(own("interface"), s.get("interface", "endpoint_type"), "public"),
	}
	if kind := own("service_type"); kind != "" {
		wanted.types = []string{kind}
	}
	url := wanted.find(catalog)
	if url == "" && (needed || len(ownKeys) > 0) {
		return "", fmt.Errorf("the catalog has no %s endpoint of the %s service in region %q; check %s",
			wanted.interfaces, wanted.types[0], wanted.region, s.where(append(ownKeys, "interface", "region_name")...))
	}
	return url, nil
}

type endpointFilter struct {
	types        []string
	name, region string
	interfaces   string // with commas, the best first
}

func (f endpointFilter) find(catalog []tokens.CatalogEntry) string {
	for _, kind := range f.types {
		var endpoints []tokens.Endpoint
		for _, entry := range catalog {
			nameFits := f.name == "" || entry.Name == "" || entry.Name == f.name
			if entry.Type == kind && nameFits {
				endpoints = append(endpoints, entry.Endpoints...)
			}
		}
		for written := range strings.SplitSeq(f.interfaces, ",") {
			visibility := strings.TrimSuffix(strings.ToLower(written), "url")
			// An endpoint with no region serves only where the region has none of its own.
			for _, region := range []string{f.region, ""} {
				for _, e := range endpoints {
					if e.Interface == visibility && cmp.Or(e.RegionID, e.Region) == region {
						return strings.TrimRight(e.URL, "/")
					}
				}
			}
		}
	}
	return ""
}

var oldCinderVersion = regexp.MustCompile(`/v[12](/[^/]+)?$`)

// cinderURL picks v3, which every Cinder since Mitaka has beside the older ones.
func cinderURL(url, project string) string {
	if strings.Contains(url, "/v3") {
		return url
	}
	return oldCinderVersion.ReplaceAllString(url, "") + "/v3/" + project
}

var novaVersion = regexp.MustCompile(`/v2(\.\d+)?(/[^/]+)?$`)

// novaURL picks v2.1 even where the catalog says /v2/PROJECT, which would ignore the microversion.
func novaURL(url string) string {
	if novaVersion.MatchString(url) {
		return novaVersion.ReplaceAllString(url, "/v2.1$2")
	}
	return url + "/v2.1"
}

func (c *Client) chooseRegion(catalog []tokens.CatalogEntry) (string, error) {
	var regions []string
	for _, entry := range catalog {
		for _, e := range entry.Endpoints {
			if entry.Type == cmp.Or(c.settings.get("compute_service_type"), "compute") {
				regions = append(regions, cmp.Or(e.RegionID, e.Region))
			}
		}
	}
	slices.Sort(regions)
	regions = slices.Compact(regions)
	region := c.settings.get("region_name")
	switch {
	case region == "" && len(regions) > 1:
		return "", fmt.Errorf("the cloud has several regions; set region_name (in group_vars, openstack_region_name) or OS_REGION_NAME to one of: %s", strings.Join(regions, ", "))
	case region == "":
		return cmp.Or(regions...), nil
	case len(regions) > 0 && regions[0] != "" && !slices.Contains(regions, region):
		return "", fmt.Errorf("region_name (or OS_REGION_NAME) is %q, but the cloud has only: %s", region, strings.Join(regions, ", "))
	}
	return region, nil
}
