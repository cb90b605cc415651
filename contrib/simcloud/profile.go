package simcloud

// A Profile is how a cloud differs from a healthy one with the lab's services.
type Profile struct {
	// QueensOctavia is API 2.0: no tags, timeouts, allowed_cidrs, flavors or
	// list of providers, and one provider, named octavia.
	QueensOctavia bool
	// OVN makes ovn the only load balancer provider.
	OVN bool
	// OVNMarksVIPs gives that provider's VIP ports a device and an owner, as it
	// does since April 2026. Before, they have only a name.
	OVNMarksVIPs bool
	// NoOctavia and NoCinder take the service out of the catalog.
	NoOctavia, NoCinder bool
	// NoRouters takes away routers and floating IPs. Servers go on a shared
	// network named provider.
	NoRouters bool
	// NoPortSecurity makes networks with port security off, and forbids
	// setting port_security_enabled.
	NoPortSecurity bool
	// DHCPPorts gives each subnet a port that Neutron makes and removes itself.
	DHCPPorts bool
	// StaleAttachments leaves a deleted server's volume in use, as on the lab:
	// Cinder does not let a Nova that has no service token detach it.
	StaleAttachments bool
	// SoftDelete is Nova with reclaim_instance_interval set, and a reclaim that
	// never comes: a deleted server that has run is SOFT_DELETED. Lists leave it
	// out, but it keeps its ports and volumes until forceDelete or restore.
	SoftDelete bool
	// UnifiedLimits makes Nova report 0 for the limits that Keystone has no entry
	// for, and that do not apply. Those are all but the number of servers.
	UnifiedLimits bool
	// StatelessGroups makes a new security group stateless unless it asks otherwise.
	StatelessGroups bool
	// NoTimestamps takes created_at and updated_at from Neutron's resources.
	NoTimestamps bool
	// LaggingOctavia makes Octavia's lists show the state of two seconds ago.
	// A resource that is asked for by its ID is current.
	LaggingOctavia bool
	// IgnoreFilters makes Neutron and Octavia list everything whatever is asked.
	IgnoreFilters bool
	// HideQuotas forbids members to read quotas and limits.
	HideQuotas bool
	// PageSize replaces the limit of 100 items on a page.
	PageSize int
	// LinkBase replaces the scheme and host in next links, as a proxy that
	// does not pass them on does.
	LinkBase string
	// RequestsPerSecond is the rate above which the answer is 429.
	RequestsPerSecond int
	// TokenUses is the number of requests after which a token has expired.
	TokenUses int
	// OtherRegions come before Region in the catalog. They refuse every request.
	OtherRegions []string
	// TLS serves with a certificate from a private CA. ClientCertificates also
	// demands one from the client.
	TLS, ClientCertificates bool
}

// Profiles are the vendors that the simulated cloud can play, by name.
var Profiles = map[string]Profile{
	"plain":               {},
	"lab":                 {StaleAttachments: true},
	"queens":              {QueensOctavia: true, DHCPPorts: true},
	"ovn":                 {OVN: true, DHCPPorts: true},
	"ovn-2026":            {OVN: true, OVNMarksVIPs: true, DHCPPorts: true},
	"no-octavia":          {NoOctavia: true},
	"no-cinder":           {NoCinder: true},
	"no-routers":          {NoRouters: true},
	"no-port-security":    {NoPortSecurity: true},
	"soft-delete":         {SoftDelete: true},
	"unified-limits":      {UnifiedLimits: true},
	"stateless-groups":    {StatelessGroups: true},
	"no-timestamps":       {NoTimestamps: true},
	"lagging-octavia":     {LaggingOctavia: true},
	"no-filters":          {IgnoreFilters: true},
	"hidden-quotas":       {HideQuotas: true},
	"tiny-pages":          {PageSize: 2, LinkBase: "https://127.0.0.1:1"},
	"rate-limit":          {RequestsPerSecond: 20},
	"expiring-token":      {TokenUses: 40},
	"regions":             {OtherRegions: []string{"RegionTwo", "RegionThree"}},
	"private-ca":          {TLS: true},
	"client-certificates": {TLS: true, ClientCertificates: true},
}
