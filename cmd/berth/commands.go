package main

import (
	"github.com/urfave/cli/v2"
)

func inputFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "file", Aliases: []string{"f"}, EnvVars: []string{"BERTH_FILE"}, TakesFile: true, Usage: "read the variables from `FILE`: JSON, YAML, or a group_vars file or folder"},
		&cli.StringFlag{Name: "cluster-name", EnvVars: []string{"BERTH_CLUSTER_NAME"}, Usage: "the cluster's `NAME`, for a command that needs no more"},
		&cli.BoolFlag{Name: "debug", EnvVars: []string{"BERTH_DEBUG"}, Usage: "log each request, without secrets"},
	}
}

func inventoryScriptFlags() []cli.Flag {
	return []cli.Flag{
		&cli.BoolFlag{Name: "list", Usage: "print the inventory as a dynamic one"},
		&cli.StringFlag{Name: "host", Usage: "print the variables of the host `NAME`, as a dynamic inventory does"},
	}
}

func commands() []*cli.Command {
	flags := func(more ...cli.Flag) []cli.Flag {
		return append(append(inputFlags(), &cli.BoolFlag{Name: "json", Usage: "print the result as JSON"}), more...)
	}
	yes := func() cli.Flag { return &cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask"} }
	remove := func() cli.Flag {
		return &cli.StringSliceFlag{Name: "remove-host", Usage: "allow the deletion of `NAME`, which the input no longer describes"}
	}
	replace := func() cli.Flag {
		return &cli.StringSliceFlag{Name: "replace-host", Usage: "build `NAME` again, whose server is gone, although it loses what it held"}
	}
	services := func() cli.Flag {
		return &cli.BoolFlag{Name: "delete-service-loadbalancers", Usage: "also delete the load balancers that Kubernetes made on the cluster's subnet"}
	}
	return []*cli.Command{{
		Name: "plan", Usage: "show what apply would change", Action: showPlan,
		Description: "Examples:\n   berth plan -f cluster.yml\n   berth plan -f cluster.yml --detailed-exitcode",
		Flags: flags(remove(), replace(), services(), &cli.BoolFlag{Name: "destroy", Usage: "show what destroy would delete"},
			&cli.BoolFlag{Name: "detailed-exitcode", Usage: "exit with 2 if there are changes or drift"}),
	}, {
		Name: "apply", Usage: "make the cloud match the input", Action: applyInput, Flags: flags(yes(), remove(), replace()),
		Description: "Examples:\n   berth apply -f cluster.yml\n   berth apply -f cluster.yml --remove-host prod-k8s-node-3 --yes",
	}, {
		Name: "destroy", Usage: "delete all that Berth made for the cluster; your own floating IPs stay", Action: destroy, Flags: flags(yes(), services()),
		Description: "Examples:\n   berth destroy -f cluster.yml\n   berth destroy --cluster-name prod --yes",
	}, {
		Name: "status", Usage: "show the hosts, their addresses, the load balancer and drift", Action: showStatus, Flags: flags(),
		Description: "Drift needs the input; the rest needs only the cluster's name.\n\nExample:\n   berth status -f cluster.yml",
	}, {
		Name: "inventory", Usage: "print kubespray's inventory, from the cloud alone", Action: printInventory,
		Flags:       flags(inventoryScriptFlags()...),
		Description: "Example:\n   berth inventory --cluster-name prod > inventory/prod/hosts.yml",
	}, {
		Name: "adopt", Usage: "take over a cluster that kubespray's Terraform built", Action: adopt, Flags: flags(yes()),
		Description: "Example:\n   berth convert cluster.tfvars > openstack.yml\n   berth adopt -f openstack.yml",
	}, {
		Name: "convert", Usage: "print a cluster.tfvars as group_vars", ArgsUsage: "FILE", Args: true, Action: convert,
		Description: "Example:\n   berth convert cluster.tfvars > inventory/prod/group_vars/all/openstack.yml",
	}, {
		Name: "completion", Usage: "print shell completion", ArgsUsage: "bash|zsh|fish", Args: true, Action: completion,
		Description: "Example:\n   source <(berth completion bash)",
	}}
}
