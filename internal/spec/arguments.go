package spec

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Ansible adds keys of its own to a module's arguments, and new ones with most releases.
const (
	ansiblePrefix = "_ansible_"
	checkModeKey  = "_ansible_check_mode"
	versionKey    = "_ansible_version"
)

// ansibleKeys are those that ansible-core 2.14 to 2.20 send, less the prefix.
var ansibleKeys = strings.Fields(`check_mode debug diff ignore_unknown_opts keep_remote_files module_name no_log remote_tmp
	selinux_special_fs shell_executable socket string_conversion_action syslog_facility target_log_info tmpdir tracebacks_for
	verbosity version`)

var rehearsal = regexp.MustCompile(`check|dry|plan|noop|preview|simulat`)

// ParseJSON parses a module's arguments: one object, bare or wrapped in ANSIBLE_MODULE_ARGS.
// They hold nobody else's variables, so each key is honoured or refused, in either spelling.
func ParseJSON(text []byte) (Document, error) {
	document, err := parseJSONObject(text)
	if err != nil {
		return nil, err
	}
	problems := []error{document.checkAnsibleKeys()}
	if document.isGroupVars() { // Load would pass over these
		for _, key := range slices.Sorted(maps.Keys(document)) {
			if !isVariable(key) && !strings.HasPrefix(key, ansiblePrefix) {
				const mixed = "%s would have no effect beside %s; use the module's names, starting with cluster_name, or give group_vars to -f"
				problems = append(problems, fmt.Errorf(mixed, printable(key), groupVarsName))
			}
		}
	}
	return document, flatten(errors.Join(problems...))
}

// checkAnsibleKeys refuses a key that may have been meant to keep the run from writing.
func (d Document) checkAnsibleKeys() error {
	_, hasVersion := d[versionKey]
	_, hasCheckMode := d[checkModeKey]
	sentByAnsible := hasVersion && hasCheckMode // every release sends both
	deletes := isAbsent(d["state"]) || !unset(d["remove_hosts"])

	var problems []error
	for _, key := range slices.Sorted(maps.Keys(d)) {
		word, hasPrefix := strings.CutPrefix(key, ansiblePrefix)
		if !hasPrefix || slices.Contains(ansibleKeys, word) {
			continue
		}
		word = fmt.Sprintf("%.80s", canonical(word))
		isMisspelt := levenshtein.Distance(word, "check_mode", nil) <= 2
		isRisky := rehearsal.MatchString(word) || deletes && !hasCheckMode
		if isMisspelt || isRisky && !sentByAnsible {
			const unknown = `%s is not a key that Berth knows; to only plan, write "%s": true, and otherwise remove it`
			problems = append(problems, fmt.Errorf(unknown, printable(key), checkModeKey))
		}
	}
	return errors.Join(problems...)
}

// checkForCommands refuses arguments that ask for check mode, for there the command decides whether to write.
func (d Document) checkForCommands() error {
	checkMode, err := d.Flag(checkModeKey)
	if checkMode {
		return errors.New(checkModeKey + " has no effect with -f; remove it and use berth plan, or give the arguments on stdin")
	}
	return errors.Join(err, d.checkAnsibleKeys())
}

// Flag reads one of Ansible's own switches, such as _ansible_check_mode.
func (d Document) Flag(name string) (bool, error) {
	if unset(d[name]) {
		return false, nil
	}
	on, err := boolean.read(d[name])
	return on, within(name, err)
}
