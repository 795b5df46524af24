package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/onceproof/onceproof/scenarios/clients"
)

func clientsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "clients",
		Short:   "List the built-in clients that --client plays",
		Example: "  simulate clients\n  simulate run --client gates-on-listing",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			list := func(title string, all []clients.Client) {
				fmt.Fprintln(cmd.OutOrStdout(), title)
				for _, c := range all {
					fmt.Fprintf(cmd.OutOrStdout(), "  %-30s %s\n", c.Name, c.About)
				}
			}
			list("Correct", clients.Correct())
			list("\nFaulty", clients.Faulty())
		},
	}
}
