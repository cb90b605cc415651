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
func (c *Client) findServices(catalog []tokens.CatalogEntry, region string) error {
	s := c.settings
	visibility := strings.TrimSuffix(strings.ToLower(cmp.Or(s.get("interface", "endpoint_type"), "public")), "url")
	region, err := c.chooseRegion(catalog, region)
	if err != nil {
		return err
	}
	c.region = region
	locate := func(kinds ...string) string {
		for _, kind := range kinds {
			if url := s.get(strings.ReplaceAll(kind, "-", "_") + "_endpoint_override"); url != "" {
				return strings.TrimRight(strings.ReplaceAll(url, "%(project_id)s", c.project), "/")
			}
		}
		for _, kind := range kinds {
			for _, entry := range catalog {
				for _, e := range entry.Endpoints {
					if entry.Type == kind && e.Interface == visibility && slices.Contains([]string{region, ""}, cmp.Or(e.RegionID, e.Region)) {
						return strings.TrimRight(e.URL, "/")
					}
				}
			}
		}
		return ""
	}
	root := func(kind string) string { return versionSuffix.ReplaceAllString(locate(kind), "") }
	for _, kind := range []string{"compute", "network", "image"} {
		if locate(kind) == "" {
			return fmt.Errorf("the catalog has no %s endpoint of the %s service in region %q; check %s", visibility, kind, region, s.where("interface", "region_name"))
		}
	}
	c.neutron = c.newService("Neutron", root("network")+"/v2.0")
	c.ports, c.locks = c.newService("Neutron", c.neutron.base), c.newService("Neutron", c.neutron.base)
	c.glance = c.newService("Glance", root("image")+"/v2")
	c.nova = c.newService("Nova", novaURL(locate("compute")))
	c.nova.headers = map[string]string{"X-OpenStack-Nova-API-Version": novaMicroversion, "OpenStack-API-Version": "compute " + novaMicroversion}
	if url := locate("volumev3", "block-storage"); url != "" {
		if !strings.Contains(url, "/v3") {
			url += "/v3/" + c.project
		}
		c.cinder = c.newService("Cinder", url)
	}
	if url := root("load-balancer"); url != "" {
		c.octavia = c.newService("Octavia", url+"/v2.0/lbaas") // Queens has no /v2
	}
	return nil
}

var novaVersion = regexp.MustCompile(`/v2(\.\d+)?(/[^/]+)?$`)

// novaURL picks v2.1 even where the catalog says /v2/PROJECT, which would ignore the microversion.
func novaURL(url string) string {
	if novaVersion.MatchString(url) {
		return novaVersion.ReplaceAllString(url, "/v2.1$2")
	}
	return url + "/v2.1"
}

func (c *Client) chooseRegion(catalog []tokens.CatalogEntry, region string) (string, error) {
	var regions []string
	for _, entry := range catalog {
		for _, e := range entry.Endpoints {
			if entry.Type == "compute" {
				regions = append(regions, cmp.Or(e.RegionID, e.Region))
			}
		}
	}
	slices.Sort(regions)
	regions = slices.Compact(regions)
	if region = cmp.Or(region, c.settings.get("region_name")); region == "" && len(c.settings.regions) > 0 {
		region = c.settings.regions[0] // as the openstack client does
	}
	switch {
	case region == "" && len(regions) > 1:
		return "", fmt.Errorf("the cloud has several regions; set region_name (or OS_REGION_NAME) to one of: %s", strings.Join(regions, ", "))
	case region == "":
		return cmp.Or(regions...), nil
	case len(regions) > 0 && regions[0] != "" && !slices.Contains(regions, region):
		return "", fmt.Errorf("region_name (or OS_REGION_NAME) is %q, but the cloud has only: %s", region, strings.Join(regions, ", "))
	}
	return region, nil
}
