package simcloud

import (
	"slices"
	"strings"
)

// extensions returns the aliases of those of the lab's Neutron extensions that are imitated.
func (r *request) extensions() []string {
	aliases := strings.Fields("allowed-address-pairs binding dns-integration empty-string-filtering external-net filter-validation " +
		"net-mtu net-mtu-writable pagination port-security project-id quotas quota_details rbac-policies revision-if-match " +
		"security-group standard-attr-description standard-attr-revisions standard-attr-tag stateful-security-group")
	if !r.quirks.NoRouters {
		aliases = append(aliases, "router", "ext-gw-mode", "extraroute")
	}
	if !r.quirks.NoTimestamps {
		aliases = append(aliases, "standard-attr-timestamp")
	}
	return aliases
}

func describeExtension(alias string) Object {
	return Object{"alias": alias, "name": alias, "description": "", "updated": "2012-07-20T10:00:00-00:00", "links": []Object{}}
}

func listExtensions(r *request) (int, any) {
	var list []Object
	for _, alias := range r.extensions() {
		list = append(list, describeExtension(alias))
	}
	return 200, Object{"extensions": list}
}

func showExtension(r *request) (int, any) {
	alias := r.PathValue("alias")
	if !slices.Contains(r.extensions(), alias) {
		panic(refuse(404, "Extension with alias %s does not exist", alias))
	}
	return 200, Object{"extension": describeExtension(alias)}
}
