package cloud

import (
	"context"
	"maps"
	"sync"
	"time"

	"berth/internal/slice"
)

// What quotas count.
const (
	Instances          = "instances"
	Cores              = "cores"
	RAM                = "MiB of RAM"
	ServerGroups       = "server groups"
	ServerGroupMembers = "members of one server group"
	Networks           = "networks"
	Subnets            = "subnets"
	Routers            = "routers"
	Ports              = "ports"
	FloatingIPs        = "floating IPs"
	SecurityGroups     = "security groups"
	SecurityGroupRules = "security group rules"
	Volumes            = "volumes"
	Gigabytes          = "GiB of volumes"
	LoadBalancers      = "load balancers"
)

// A Quota has a negative limit if there is none.
type Quota struct{ Used, Limit int }

// Fits tells whether there is room for more.
func (q Quota) Fits(more int) bool { return q.Limit < 0 || more <= 0 || q.Used+more <= q.Limit }

// Quotas reads the quotas of the services that needs touches. One that cannot be read is left out, and so goes unchecked.
func (c *Client) Quotas(ctx context.Context, now *Snapshot, needs map[string]int) map[string]Quota {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second) // not worth a long wait
	defer cancel()
	quotas := map[string]Quota{}
	var mutex sync.Mutex
	var readers sync.WaitGroup
	read := func(needed bool, reader func(context.Context) map[string]Quota) {
		if needed {
			readers.Go(func() {
				found := reader(ctx)
				mutex.Lock()
				defer mutex.Unlock()
				maps.Copy(quotas, found)
			})
		}
	}
	read(needs[Instances]+needs[ServerGroups] > 0, func(ctx context.Context) map[string]Quota {
		limits := readLimits(ctx, c.nova, map[string][2]string{
			Instances: {"totalInstancesUsed", "maxTotalInstances"}, Cores: {"totalCoresUsed", "maxTotalCores"}, RAM: {"totalRAMUsed", "maxTotalRAMSize"},
			ServerGroups: {"totalServerGroupsUsed", "maxServerGroups"}, ServerGroupMembers: {"", "maxServerGroupMembers"},
		})
		// With unified limits, Nova reports 0 for a limit that it does not enforce.
		maps.DeleteFunc(limits, func(_ string, q Quota) bool { return q.Limit == 0 })
		return limits
	})
	read(needs[Volumes] > 0 && now.NoVolumes == nil, func(ctx context.Context) map[string]Quota {
		return readLimits(ctx, c.cinder, map[string][2]string{
			Volumes: {"totalVolumesUsed", "maxTotalVolumes"}, Gigabytes: {"totalGigabytesUsed", "maxTotalVolumeGigabytes"},
		})
	})
	read(needs[Networks]+needs[Subnets]+needs[Routers]+needs[Ports]+needs[FloatingIPs]+needs[SecurityGroups]+needs[SecurityGroupRules] > 0, c.neutronQuotas)
	read(needs[LoadBalancers] > 0 && now.NoLoadBalancers == nil, func(ctx context.Context) map[string]Quota {
		limits, _ := get[map[string]any](ctx, c.octavia.at("quotas", c.project), "quota")
		for _, key := range []string{"load_balancer", "loadbalancer"} {
			if limit, ok := limits[key].(float64); ok { // Octavia does not report usage
				staying := slice.Filter(now.LoadBalancers, func(lb LoadBalancer) bool { return !lb.Leaving() })
				return map[string]Quota{LoadBalancers: {len(staying), int(limit)}}
			}
		}
		return nil
	})
	readers.Wait()
	return quotas
}

// readLimits takes, for each quota, the keys of its usage and its limit.
func readLimits(ctx context.Context, s *service, keys map[string][2]string) map[string]Quota {
	limits, _ := get[struct{ Absolute map[string]int }](ctx, s.at("limits"), "limits")
	quotas := map[string]Quota{}
	for name, key := range keys {
		if limit, ok := limits.Absolute[key[1]]; ok {
			quotas[name] = Quota{limits.Absolute[key[0]], limit}
		}
	}
	return quotas
}

func (c *Client) neutronQuotas(ctx context.Context) map[string]Quota {
	details, _ := get[map[string]struct{ Used, Reserved, Limit int }](ctx, c.neutron.at("quotas", c.project, "details"), "quota")
	quotas := map[string]Quota{}
	for key, name := range map[string]string{
		"network": Networks, "subnet": Subnets, "router": Routers, "port": Ports, "floatingip": FloatingIPs,
		"security_group": SecurityGroups, "security_group_rule": SecurityGroupRules,
	} {
		if detail, ok := details[key]; ok {
			quotas[name] = Quota{detail.Used + detail.Reserved, detail.Limit}
		}
	}
	return quotas
}
