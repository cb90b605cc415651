package simcloud

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func (c *Cloud) groupKind() neutronKind {
	checkName := func(o Object) {
		if strings.EqualFold(o.Str("name"), "default") {
			panic(refuse(409, "Default security group already exists.").as("SecurityGroupDefaultAlreadyExists"))
		}
	}
	return neutronKind{
		name: "security_group", title: "SecurityGroup", table: &c.groups,
		settable: Object{"name": "", "stateful": !c.profile.StatelessGroups},
		derived:  []string{"shared"},
		create: func(_ *request, o Object) {
			checkName(o)
			c.checkNeutronQuota(o.Str("project_id"), c.ruleKind(), 2)
			o["shared"] = false
			c.groups.add(o)
			defer c.groups.remove(o.ID()) // Its rules need to find it before it is stored for good.
			c.addBirthRules(o, Object{"direction": "egress"})
		},
		update: func(_ *request, o, changes Object) {
			checkName(changes)
			if changes.has("stateful") && changes["stateful"] != o["stateful"] {
				c.checkGroupUnused(o)
			}
		},
		remove: func(r *request, o Object) {
			c.checkGroupUnused(o)
			if o.Str("name") == "default" && !r.admin {
				panic(refuse(409, "Insufficient rights for removing default security group.").as("SecurityGroupCannotRemoveDefault"))
			}
			for _, rule := range slices.Concat(c.rules.where("security_group_id", o.ID()), c.rules.where("remote_group_id", o.ID())) {
				c.removeRule(r, rule)
			}
			c.groups.remove(o.ID())
		},
	}
}

func (c *Cloud) checkGroupUnused(group Object) {
	if slices.ContainsFunc(c.ports.rows, func(port Object) bool { return slices.Contains(port.Strs("security_groups"), group.ID()) }) {
		panic(refuse(409, "Security Group %s in use.", group.ID()).as("SecurityGroupInUse"))
	}
}

// checkGroupsAgree checks that a port's groups exist, and are all stateful or all stateless.
func (c *Cloud) checkGroupsAgree(r *request, groups []string) {
	kinds := map[bool]bool{}
	for _, id := range groups {
		kinds[c.groupKind().find(r, id).Bool("stateful")] = true
	}
	if len(kinds) > 1 {
		panic(refuse(409, "Error Cannot apply both stateful and stateless security groups on the same port at the same time "+
			"while attempting the operation.").as("SecurityGroupConflict"))
	}
}

func (c *Cloud) addDefaultGroup(p *Project) {
	group := c.create(&request{project: p}, c.groupKind(), Object{"description": "Default security group"})
	group["name"] = "default"
	c.addBirthRules(group, Object{"direction": "ingress", "remote_group_id": group.ID()})
}

func (c *Cloud) defaultGroup(project string) string {
	for _, group := range c.groups.where("name", "default") {
		if group.Str("project_id") == project {
			return group.ID()
		}
	}
	return ""
}

// addBirthRules gives a new group the rule for both IP versions.
func (c *Cloud) addBirthRules(group, rule Object) {
	rule["security_group_id"], rule["project_id"], rule["description"] = group.ID(), group["project_id"], nil
	for _, rule["ethertype"] = range []string{"IPv4", "IPv6"} {
		c.create(&request{admin: true}, c.ruleKind(), rule)
	}
}

func (c *Cloud) ruleKind() neutronKind {
	return neutronKind{
		name: "security_group_rule", title: "SecurityGroupRule", table: &c.rules,
		settable: Object{
			"security_group_id": nil, "direction": nil, "ethertype": "IPv4", "protocol": nil, "port_range_min": nil, "port_range_max": nil,
			"remote_ip_prefix": nil, "remote_group_id": nil, "remote_address_group_id": nil,
		},
		create: c.createRule,
		update: func(*request, Object, Object) { panic(internalError) },
		remove: c.removeRule,
	}
}

func (c *Cloud) createRule(r *request, rule Object) {
	for _, other := range r.body.Objs("security_group_rules") {
		if other.Str("security_group_id") != rule.Str("security_group_id") {
			panic(refuse(400, "Only allowed to update rules for one security profile at a time").as("SecurityGroupNotSingleGroupRules"))
		}
	}
	group := c.groupKind().find(r, rule.Str("security_group_id"))
	if direction := rule.Str("direction"); direction != "ingress" && direction != "egress" {
		panic(refuse(400, "Invalid input for direction. Reason: %s is not in valid_values.", direction))
	}
	checkRemote(rule)
	if remote := rule.Str("remote_group_id"); remote != "" {
		c.groupKind().find(r, remote)
	}
	rule["_meaning"] = fmt.Sprint(rule["direction"], rule["ethertype"], checkProtocol(rule), portRange(rule), " ", remoteOf(rule))
	rule["_request"] = r.reply.Get("X-Openstack-Request-Id")
	for _, other := range group.Objs("security_group_rules") {
		switch other = c.rules.byID[other.ID()]; {
		case other["_meaning"] != rule["_meaning"]:
		case other["_request"] == rule["_request"]:
			panic(refuse(409, "Duplicate Security Group Rule in POST.").as("DuplicateSecurityGroupRuleInPost"))
		default:
			panic(refuse(409, "Security group rule already exists. Rule id is %s.", other.ID()).as("SecurityGroupRuleExists"))
		}
	}
	group["security_group_rules"] = append(group.Objs("security_group_rules"), rule.public())
	c.touch(group)
}

func (c *Cloud) removeRule(_ *request, rule Object) {
	group := c.groups.byID[rule.Str("security_group_id")]
	group["security_group_rules"] = filter(group.Objs("security_group_rules"), func(other Object) bool { return other.ID() != rule.ID() })
	c.touch(group)
	c.rules.remove(rule.ID())
}

func checkRemote(rule Object) {
	ethertype := rule.Str("ethertype")
	if ethertype != "IPv4" && ethertype != "IPv6" {
		panic(refuse(400, "Invalid input for ethertype. Reason: %s is not in valid_values.", ethertype))
	}
	text := rule.Str("remote_ip_prefix")
	if text == "" {
		return
	}
	prefix := parseRange(text)
	switch {
	case !prefix.IsValid():
		panic(refuse(400, "Invalid CIDR %s given as IP prefix.", text).as("InvalidCIDR"))
	case rule["remote_group_id"] != nil:
		panic(refuse(400, "Only one of remote_ip_prefix or remote_group_id or remote_address_group_id may be provided.").
			as("SecurityGroupMultipleRemoteEntites"))
	case ethertype != "IPv"+strconv.Itoa(ipVersion(prefix.Addr())):
		panic(refuse(400, "Conflicting value ethertype %s for CIDR %s", ethertype, text).as("SecurityGroupRuleParameterConflict"))
	}
	rule["remote_ip_prefix"], rule["normalized_cidr"] = prefix.String(), prefix.Masked().String()
}

// remoteOf returns whom a rule admits, with everyone written in one way.
func remoteOf(rule Object) string {
	if parseRange(rule.Str("remote_ip_prefix")).Bits() == 0 {
		return ""
	}
	return cmp.Or(rule.Str("remote_group_id"), rule.Str("remote_ip_prefix"))
}

func portRange(rule Object) string {
	return fmt.Sprintf(" %v-%v", rule["port_range_min"], rule["port_range_max"])
}

var protocolNumbers = map[string]int{
	"": -1, "hopopt": 0, "ip": 0, "icmp": 1, "igmp": 2, "ipip": 4, "tcp": 6, "egp": 8, "udp": 17, "dccp": 33, "ipv6-encap": 41,
	"ipv6-route": 43, "ipv6-frag": 44, "rsvp": 46, "gre": 47, "esp": 50, "ah": 51, "ipv6-icmp": 58, "icmpv6": 58,
	"ipv6-nonxt": 59, "ipv6-opts": 60, "ospf": 89, "vrrp": 112, "pgm": 113, "sctp": 132, "udplite": 136,
}

// checkProtocol checks a rule's protocol and ports, stores them as Neutron
// does, and returns the protocol's number.
func checkProtocol(rule Object) int {
	name := strings.ToLower(rule.Str("protocol"))
	number, known := protocolNumbers[name]
	if !known {
		n, err := strconv.ParseUint(name, 10, 8)
		if err != nil {
			panic(refuse(400, "Security group rule protocol %s not supported.", name).as("SecurityGroupRuleInvalidProtocol"))
		}
		number = int(n)
	}
	if rule.Str("ethertype") == "IPv6" && (name == "icmp" || name == "icmpv6") {
		name, number = "ipv6-icmp", 58
	}
	if name != "" {
		rule["protocol"] = name
	}
	low, high := rule.Int("port_range_min"), rule.Int("port_range_max")
	hasLow, hasHigh := rule["port_range_min"] != nil, rule["port_range_max"] != nil
	switch {
	case !hasLow && !hasHigh:
	case name == "":
		panic(refuse(400, "Must also specify protocol if port range is given.").as("SecurityGroupProtocolRequiredWithPorts"))
	case number == 1 || number == 58:
		if max(low, high) > 255 || !hasLow {
			panic(refuse(400, "Invalid value for ICMP type or code. It must be 0 to 255.").as("SecurityGroupInvalidIcmpValue"))
		}
	case !slices.Contains([]int{6, 17, 33, 132, 136}, number):
		panic(refuse(400, "Ports cannot be specified for protocol %d. Ports are only supported for DCCP, SCTP, TCP, UDP, UDPLITE.",
			number).as("SecurityGroupInvalidProtocolForPort"))
	case hasLow && low < 1 || hasHigh && (high < 1 || high > 65535):
		panic(refuse(400, "Invalid value for port %d", low).as("SecurityGroupInvalidPortValue"))
	case !hasLow || !hasHigh || low > high:
		panic(refuse(400, "For TCP/UDP protocols, port_range_min must be <= port_range_max").as("SecurityGroupInvalidPortRange"))
	case low == 1 && high == 65535:
		rule["port_range_min"], rule["port_range_max"] = nil, nil
	}
	return number
}
