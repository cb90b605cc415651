package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A layer is one part of a cloud's entry. As in openstacksdk's loader, each of these overrides those before it: the
// vendor profile, clouds.yaml, secure.yaml, and the region's values.
type layer struct {
	top, auth values
	regions   []regionLayer
}

type regionLayer struct {
	name   string
	values layer
}

var errNoEntry = errors.New("no such entry")

// loadEntry returns what the files say of a cloud in a region, and how to name that entry in a message.
func loadEntry(cloud, region string, environment values) (entry values, source string, err error) {
	path := cmp.Or(environment["client_config_file"], findConfig("clouds", configFolders()...))
	source = fmt.Sprintf("cloud %q of %s", cloud, cmp.Or(path, "secure.yaml"))
	own, err := readOwnLayers(cloud, path, environment)
	if err != nil {
		return nil, "", err
	}
	profile, err := readProfile(own.top.get("profile", "cloud"), path)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", source, err)
	}
	chosen, err := pickRegion(region, own, profile)
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", source, err)
	}
	entry, err = profile.with(own).with(chosen.values).flatten()
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", source, err)
	}
	entry["region_name"] = chosen.name
	return entry, source, nil
}

// readOwnLayers joins the cloud's entries in clouds.yaml, which is at the path, and in secure.yaml.
func readOwnLayers(cloud, path string, environment values) (layer, error) {
	public, inClouds, err := readLayer(path, "clouds", cloud)
	if err != nil {
		return layer{}, err
	}
	securePath := cmp.Or(environment["client_secure_file"], findConfig("secure", configFolders()...))
	secure, inSecure, err := readLayer(securePath, "clouds", cloud)
	if err != nil {
		return layer{}, err
	}
	if !inClouds && !inSecure {
		return layer{}, missingEntry(cloud, path)
	}
	own := public.with(secure)
	hasSecret := own.get(secretKeys...) != "" || environment.get(secretKeys...) != ""
	if hasSecret || environment["client_secure_file"] != "" {
		return own, nil
	}
	// The openstack client does not look beside OS_CLIENT_CONFIG_FILE, so what is there only serves a login with no secret.
	beside, _, err := readLayer(findConfig("secure", filepath.Dir(path)), "clouds", cloud)
	return own.with(beside), err
}

func missingEntry(cloud, path string) error {
	if path == "" {
		return fmt.Errorf("%w: cloud is %q, but there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack; "+
			"put it there, or set OS_CLIENT_CONFIG_FILE", errNoEntry, cloud)
	}
	entries, err := readConfig(path, "clouds")
	if err != nil {
		return err
	}
	return fmt.Errorf("%w: cloud is %q, but %s has only: %s", errNoEntry, cloud, path, strings.Join(slices.Sorted(maps.Keys(entries)), ", "))
}

// readProfile returns a vendor's profile from clouds-public.yaml.
func readProfile(name, cloudsPath string) (layer, error) {
	if name == "" {
		return layer{}, nil
	}
	path := findConfig("clouds-public", append(configFolders(), filepath.Dir(cloudsPath))...)
	profile, found, err := readLayer(path, "public-clouds", name)
	switch {
	case err != nil || found:
		return profile, err
	case strings.Contains(name, "://"):
		return layer{}, errors.New("its profile is a URL, which Berth does not fetch; put the profile's settings in the entry in its place")
	}
	// It is one of openstacksdk's own. Beside a URL and regions, which are asked for if missing, they come to this.
	return layer{top: values{"identity_api_version": "3"}}, nil
}

// pickRegion returns the region that was asked for, or else the entry's first. Its name is empty if there is neither.
func pickRegion(asked string, own, profile layer) (regionLayer, error) {
	known := own.knownRegions()
	if len(known) == 0 {
		known = profile.knownRegions()
	}
	if len(known) == 0 {
		return regionLayer{name: asked}, nil
	}
	if asked == "" {
		named := own.get("region_name")
		if len(own.regions) > 0 && named != "" && named != known[0].name {
			return regionLayer{}, fmt.Errorf("its region_name is %q, but the openstack client takes the first of regions, %q; "+
				"make them agree, or set OS_REGION_NAME", named, known[0].name)
		}
		return known[0], nil
	}
	var names []string
	regionsDiffer := false
	for _, region := range known {
		if region.name == asked {
			return region, nil
		}
		names = append(names, region.name)
		regionsDiffer = regionsDiffer || len(region.values.top)+len(region.values.auth) > 0
	}
	if regionsDiffer {
		return regionLayer{}, fmt.Errorf("region_name (or OS_REGION_NAME) is %q, but its regions are: %s", asked, strings.Join(names, ", "))
	}
	return regionLayer{name: asked}, nil
}

func (l layer) knownRegions() []regionLayer {
	if len(l.regions) > 0 || l.get("region_name") == "" {
		return l.regions
	}
	var regions []regionLayer
	for name := range strings.SplitSeq(l.get("region_name"), ",") {
		regions = append(regions, regionLayer{name: strings.TrimSpace(name)})
	}
	return regions
}

func (l layer) get(keys ...string) string { return cmp.Or(l.top.get(keys...), l.auth.get(keys...)) }

// with returns the layer under another. An empty value there clears the one here.
func (l layer) with(upper layer) layer {
	joined := layer{top: values{}, auth: values{}, regions: l.regions}
	for _, part := range []layer{l, upper} {
		maps.Copy(joined.top, part.top)
		maps.Copy(joined.auth, part.auth)
	}
	if upper.regions != nil {
		joined.regions = upper.regions
	}
	return joined
}

// flatten puts the auth section among the rest. What is outside it wins, as in the openstack client.
func (l layer) flatten() (values, error) {
	top, flat := modernize(l.top), modernize(l.auth)
	for _, key := range projectKeys {
		// Here old releases of the client take one, and new ones the other.
		if top[key] != "" && flat[key] != "" && top[key] != flat[key] {
			return nil, fmt.Errorf("%s is %q under auth and %q outside it; keep only the one under auth", key, flat[key], top[key])
		}
	}
	maps.Copy(flat, top)
	return flat, nil
}

// modernize returns the values that are set, under today's names.
func modernize(section values) values {
	modern := maps.Clone(section)
	maps.DeleteFunc(modern, func(_, value string) bool { return value == "" })
	for key, value := range maps.Clone(modern) {
		if name := newNames[key]; name != "" {
			modern[name] = cmp.Or(modern[name], value)
		}
		if service, found := strings.CutSuffix(key, "endpoint_type"); found {
			modern[service+"interface"] = value // here the client lets the old name win
		}
	}
	return modern
}

func decodeLayer(node yaml.Node) (l layer, err error) {
	var parts struct {
		Auth    mapping
		Regions []yaml.Node
		Rest    mapping `yaml:",inline"`
	}
	if err := node.Decode(&parts); err != nil {
		return l, invalidYAML(err)
	}
	if l.top, err = decodeValues(parts.Rest); err != nil {
		return l, err
	}
	if l.auth, err = decodeValues(parts.Auth); err != nil {
		return l, err
	}
	for _, item := range parts.Regions {
		region, err := decodeRegion(item)
		if err != nil {
			return l, err
		}
		l.regions = append(l.regions, region)
	}
	return l, nil
}

// decodeRegion reads a bare name, or a name with values.
func decodeRegion(node yaml.Node) (region regionLayer, err error) {
	if node.Decode(&region.name) == nil {
		return region, nil
	}
	var parts struct {
		Name   string
		Values yaml.Node
		Rest   mapping `yaml:",inline"`
	}
	if err := node.Decode(&parts); err != nil {
		return region, invalidYAML(err)
	}
	if parts.Name == "" || len(parts.Rest) > 0 {
		return region, fmt.Errorf("the region at line %d must have a name, and its settings under values", node.Line)
	}
	region.name = parts.Name
	region.values, err = decodeLayer(parts.Values)
	return region, err
}

// decodeValues keeps the settings that are text. Lists of regions and of interfaces become text with commas.
func decodeValues(section mapping) (values, error) {
	decoded := values{}
	for _, written := range slices.Sorted(maps.Keys(section)) {
		key := strings.ReplaceAll(written, "-", "_")
		node := section[written]
		mayBeList := key == "region_name" || strings.HasSuffix(key, "interface")
		needed := slices.Contains(loginKeys, cmp.Or(newNames[key], key)) || strings.Contains(key, "_endpoint")
		var text string
		var list []string
		switch {
		case node.Decode(&text) == nil:
			decoded[key] = text
		case mayBeList && node.Decode(&list) == nil:
			decoded[key] = strings.Join(list, ",")
		case needed:
			return nil, fmt.Errorf("%s at line %d must be text; quote it", written, node.Line)
		}
	}
	return decoded, nil
}
