package spec

import (
	"errors"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// cloudInit is the cloudinit key of a host.
type cloudInit struct {
	partitions        []partition
	criticalInterface string
}

type partition struct{ volume, path, mount, start, end string }

func cloudInitKeys(c *cloudInit) []Option {
	return []Option{
		option("extra_partitions", &c.partitions, list(object(partitionKeys)), "", "Partitions to create, format as ext4 and mount."),
		option("netplan_critical_dhcp_interface", &c.criticalInterface, plainWord, "", "An interface that keeps its address while DHCP is unreachable."),
	}
}

func partitionKeys(p *partition) []Option {
	return []Option{
		option("volume_path", &p.volume, path, "", "The disk, such as /dev/vda."),
		option("partition_path", &p.path, path, "", "The new partition, such as /dev/vda2."),
		option("mount_path", &p.mount, path, "", "Where to mount it."),
		option("partition_start", &p.start, name, "", "Where it starts, such as 10GB."),
		option("partition_end", &p.end, name, "", "Where it ends, or -1 for the end of the disk."),
	}
}

// userData renders the settings as cloud-config. Commands are lists of words, so no value is ever shell syntax.
func (c cloudInit) userData(own string) (string, error) {
	if len(c.partitions) == 0 && c.criticalInterface == "" {
		return own, nil
	}
	if own != "" {
		return "", errors.New("cannot be combined with user_data; move its settings there")
	}
	var config struct {
		Boot   [][]string          `yaml:"bootcmd,omitempty"`
		Files  []map[string]string `yaml:"write_files,omitempty"`
		Run    [][]string          `yaml:"runcmd,omitempty"`
		Mounts [][]string          `yaml:"mounts,omitempty"`
	}
	if c.criticalInterface != "" {
		netplan := fmt.Sprintf("network: {version: 2, ethernets: {%q: {dhcp4: true, critical: true}}}\n", c.criticalInterface)
		config.Files = []map[string]string{{"path": "/etc/netplan/90-critical-dhcp.yaml", "content": netplan}}
		config.Run = [][]string{{"netplan", "apply"}}
	}
	for i, p := range c.partitions {
		if slices.Contains([]string{p.volume, p.path, p.mount, p.start, p.end}, "") {
			return "", errors.New("has a partition that lacks volume_path, partition_path, mount_path, partition_start or partition_end")
		}
		once := func(step string, command ...string) []string {
			return append([]string{"cloud-init-per", "once", fmt.Sprintf("%s-%d", step, i)}, command...)
		}
		config.Boot = append(config.Boot,
			once("grow-table", "sgdisk", "--move-second-header", p.volume),
			once("partition", "parted", "--script", p.volume, "--", "mkpart", "extended", "ext4", p.start, p.end),
			once("format", "mkfs.ext4", p.path))
		config.Run = append(config.Run, []string{"mkdir", "-p", p.mount}, []string{"chown", "nobody:nogroup", p.mount}, []string{"mount", p.path, p.mount})
		config.Mounts = append(config.Mounts, []string{p.path, p.mount})
	}
	text, err := yaml.Marshal(config)
	return "#cloud-config\n" + string(text), err
}
