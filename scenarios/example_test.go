package scenarios_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/onceproof/onceproof/scenarios"
)

// The job in docs/gating-go-code.md.

func TestPublish(t *testing.T) {
	scenarios.Test(t, publish, scenarios.Options{})
}

func publish(ctx context.Context, job *scenarios.Job) {
	job.Client.Timeout = 30 * time.Second
	for _, action := range job.Actions {
		stored := job.State.Get(action.ID)
		if stored == nil || scenarios.State(stored) == scenarios.Pending {
			// The intent goes first, in a write that only one copy can win.
			if won, _ := job.State.Swap(action.ID, stored, []byte(scenarios.Uncertain)); won {
				_ = job.State.Put(action.ID, []byte(post(ctx, job, action)))
			}
		}
		job.Claim(action.ID, cmp.Or(scenarios.State(job.State.Get(action.ID)), scenarios.Pending), "")
	}
}

func post(ctx context.Context, job *scenarios.Job, action scenarios.Action) scenarios.State {
	body, _ := json.Marshal(map[string]string{"text": action.Text})
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, job.URL+"/v1/posts", bytes.NewReader(body))
	response, err := job.Client.Do(request)
	if err != nil {
		return scenarios.Uncertain
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusCreated:
		return scenarios.Succeeded
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return scenarios.Failed
	case http.StatusUnauthorized, http.StatusTooManyRequests:
		return scenarios.Pending
	default:
		return scenarios.Uncertain
	}
}
