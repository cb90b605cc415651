package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"
)

// bashCompletion asks the binary for commands and flags, and leaves file names to the shell. It never passes on the
// words typed so far: after a "--" they would be run, not completed.
const bashCompletion = `_berth() {
  local word="${COMP_WORDS[COMP_CWORD]}" choices=
  if [ "$COMP_CWORD" -eq 1 ]; then
    choices=$(berth --generate-bash-completion)
  elif [[ $word == -* && ${COMP_WORDS[1]} != -* ]]; then
    choices=$(berth "${COMP_WORDS[1]}" --help 2>/dev/null | grep -o '^ *--[a-z-]*')
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}
complete -o default -F _berth berth
`

func completion(c *cli.Context) (err error) {
	script := bashCompletion
	switch strings.Join(c.Args().Slice(), " ") {
	case "bash":
	case "zsh":
		script = "autoload -U +X bashcompinit && bashcompinit\n" + script
	case "fish":
		script, err = c.App.ToFishCompletion()
	default:
		return errors.New("name one shell: bash, zsh or fish")
	}
	fmt.Fprint(stdout, script)
	return err
}
