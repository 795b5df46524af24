// Command worker sends actions through the kit until it is killed, or for two
// minutes: worker LEDGER URL. The clock picks the key, so that all workers want
// the same actions at once. It prints each state, and stops at the first error.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/onceproof/onceproof/clientkit"
	"github.com/onceproof/onceproof/e2e/stores"
)

func main() {
	ctx := context.Background()
	store, _, err := stores.Open(ctx, os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	sender := &clientkit.Sender{
		Ledger: &clientkit.Ledger{Store: store}, Destination: "posts", Send: clientkit.HTTP{URL: os.Args[2]}.Send, Timeout: time.Second,
	}
	for end := time.Now().Add(2 * time.Minute); time.Now().Before(end); time.Sleep(time.Millisecond) {
		// Every fourth try goes back to an action that a killed worker may have left.
		slot := time.Now().UnixMilli() / 4
		if time.Now().UnixMicro()%4 == 0 {
			slot -= 400
		}
		key := fmt.Sprint("k", slot)
		record, err := sender.Do(ctx, clientkit.Action{Key: key, Payload: fmt.Appendf(nil, `{"text": %q}`, key)})
		fmt.Println(key, record.State)
		if err != nil {
			log.Fatal(err)
		}
	}
}
