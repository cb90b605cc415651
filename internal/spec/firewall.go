package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A SecurityGroup is a named set of rules.
type SecurityGroup struct {
	Name      string
	Rules     []Rule
	Spare     bool   // no host needs it; its rules are given so that those of a group that is to go can be told from the user's
	UserRules string // if its rules are the user's, and never touched: how its name starts
}

// Remote ends of a rule that are known only once the cloud is.
const (
	FromSubnet = "the cluster's subnet"
	FromGroup  = "the group's members"
)

// A Rule admits traffic. Equal rules compare equal.
type Rule struct {
	Egress, IPv6 bool
	Protocol     string // empty for any
	From, To     int    // 0 for any; for ICMP, the type and the code
	Remote       string // a range, FromSubnet or FromGroup
}

func (r Rule) String() string {
	ports := ""
	if r.From != 0 {
		ports = " " + strconv.Itoa(r.From)
	}
	if r.To > r.From {
		ports += "-" + strconv.Itoa(r.To)
	}
	return cmp.Or(r.Protocol, "anything") + ports + map[bool]string{true: " to ", false: " from "}[r.Egress] + r.Remote
}

var protocolNumbers = map[string]string{
	"0": "", "any": "", "1": "icmp", "2": "igmp", "4": "ipip", "6": "tcp", "8": "egp", "17": "udp", "33": "dccp", "41": "ipv6-encap",
	"43": "ipv6-route", "44": "ipv6-frag", "46": "rsvp", "47": "gre", "50": "esp", "51": "ah", "58": "ipv6-icmp", "icmpv6": "ipv6-icmp",
	"59": "ipv6-nonxt", "60": "ipv6-opts", "89": "ospf", "112": "vrrp", "113": "pgm", "132": "sctp", "136": "udplite",
}

// Normal spells the rule the one way that Neutron's own search for duplicates does.
func (r Rule) Normal() Rule {
	r.Protocol = strings.ToLower(r.Protocol)
	if name, ok := protocolNumbers[r.Protocol]; ok {
		r.Protocol = name
	}
	if r.IPv6 && r.Protocol == "icmp" {
		r.Protocol = "ipv6-icmp"
	}
	if r.hasPorts() && r.From <= 1 && r.To == 65535 {
		r.From, r.To = 0, 0
	}
	if prefix, err := ParseRange(r.Remote); err == nil {
		r.Remote = prefix.String()
	} else if r.Remote == "" {
		r.Remote = map[bool]string{true: "::/0", false: Everyone}[r.IPv6]
	}
	return r
}

func (r Rule) hasPorts() bool {
	return slices.Contains([]string{"tcp", "udp", "sctp", "dccp", "udplite"}, r.Protocol)
}

// check refuses what Neutron would refuse half way through a run.
func (r Rule) check() error {
	number, err := strconv.Atoi(r.Protocol)
	known := err == nil && 0 < number && number < 256
	for _, name := range protocolNumbers {
		known = known || name == r.Protocol
	}
	isICMP := strings.HasSuffix(r.Protocol, "icmp")
	switch {
	case !known || !r.IPv6 && strings.HasPrefix(r.Protocol, "ipv6-"):
		return fmt.Errorf("has the protocol %q; use tcp, udp, icmp or a number", r.Protocol)
	case r.hasPorts() && (r.From > r.To || r.From == 0 && r.To != 0):
		return fmt.Errorf("has the ports %d to %d; the first must be from 1 to the last", r.From, r.To)
	case isICMP && (max(r.From, r.To) > 255 || r.From == 0 && r.To != 0):
		return fmt.Errorf("has the ICMP type %d and code %d; use a type up to 255, or 0 and 0 for any", r.From, r.To)
	case !r.hasPorts() && !isICMP && r.From+r.To != 0:
		return fmt.Errorf("has ports, but the protocol %q has none; remove them", r.Protocol)
	}
	return nil
}

func (in *input) securityGroupsOf(role string) []string {
	names := []string{in.Name + "-k8s"}
	own := map[string]string{"bastion": "-bastion", "master": "-k8s-master", "node": "-k8s-worker"}[role]
	if own != "" {
		names = append(names, in.Name+own)
	}
	if in.extraSecGroups && (role == "master" || role == "node") {
		names = append(names, in.Name+own+"-"+in.extraSecGroupsName)
	}
	return names
}

func orElse(given, fallback []string) []string {
	if given == nil { // an empty list means nobody
		return fallback
	}
	return given
}

// ranges makes a copy of the rule for each IPv4 and IPv6 range.
func ranges(rule Rule, v4, v6 []string) (rules []Rule) {
	for i, remote := range slices.Concat(v4, v6) {
		rule.IPv6, rule.Remote = i >= len(v4), remote
		rules = append(rules, rule)
	}
	return rules
}

func tcp(port int) Rule { return Rule{Protocol: "tcp", From: port, To: port} }

func (in *input) describeFirewall() (problems []error) {
	opened := func(variable string, r roleInput) (rules []Rule) {
		for i, p := range slices.Concat(r.ports, r.ports6) {
			rule := Rule{IPv6: i >= len(r.ports), Protocol: p.protocol, From: p.from, To: p.to, Remote: cmp.Or(p.prefix, FromSubnet)}.Normal()
			path := fmt.Sprintf("%s[%d]", variable, i)
			if rule.IPv6 {
				path = fmt.Sprintf("%s_ipv6[%d]", variable, i-len(r.ports))
			}
			if rule.hasPorts() && rule.To == 0 {
				rule.To = rule.From
			}
			problems = append(problems, within(path, rule.check()))
			if !rule.IPv6 || p.prefix != "" { // the subnet has no IPv6 range, and its hosts admit each other already
				rules = append(rules, rule)
			}
		}
		return rules
	}
	// Every group has the egress rules. Groups add up, so this admits no more.
	egress := ranges(Rule{Egress: true}, in.egressIPs, in.egressIPs6)
	add := func(name string, needed bool, rules ...[]Rule) {
		group := SecurityGroup{Name: in.Name + name, Rules: unique(slices.Concat(append(rules, egress)...)), Spare: !needed}
		in.SecurityGroups = append(in.SecurityGroups, group)
	}

	in.APIClients = unique(orElse(in.apiIPs, in.sshIPs))
	api := ranges(tcp(in.loadBalancer.ServerPort), in.APIClients, orElse(in.apiIPs6, in.sshIPs6))
	if in.loadBalancerEnabled { // an amphora connects from its own address, which is in no group of ours
		api = append(api, ranges(tcp(in.loadBalancer.ServerPort), []string{FromSubnet}, nil)...)
	}
	ssh := ranges(tcp(22), in.sshIPs, in.sshIPs6)
	bastionSSH := ranges(tcp(22), orElse(in.bastionIPs, in.sshIPs), orElse(in.bastionIPs6, in.sshIPs6))
	add("-k8s", true, ranges(Rule{}, []string{FromGroup}, []string{FromGroup}), ssh)
	add("-k8s-master", true, api, opened("master_allowed_ports", in.master))
	add("-k8s-worker", in.nodes+in.privateNodes+len(in.nodeMap) > 0, opened("worker_allowed_ports", in.node))
	add("-bastion", in.bastions > 0, bastionSSH, opened("bastion_allowed_ports", in.bastion))
	if in.extraSecGroups {
		for _, role := range []string{"master", "node"} {
			names := in.securityGroupsOf(role)
			in.SecurityGroups = append(in.SecurityGroups, SecurityGroup{Name: names[2], UserRules: names[1] + "-"})
		}
	}

	if len(ssh) == 0 && (in.bastions == 0 || len(bastionSSH) == 0) && !in.Network.Unfiltered {
		in.warn("nobody may connect by SSH, so kubespray cannot install; add your address range to k8s_allowed_remote_ips")
	}
	hasPublicHost := slices.ContainsFunc(in.Hosts, func(h Host) bool { return !h.In(NoFloating) && !h.In(Bastions) })
	if in.UseAccessIP && hasPublicHost && !in.Network.Unfiltered {
		in.warn("use_access_ip makes hosts reach each other on their floating IPs, and etcd does not start unless master_allowed_ports and worker_allowed_ports admit those")
	}
	return problems
}
