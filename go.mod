module github.com/onceproof/onceproof

go 1.26.0

require (
	github.com/goccy/go-yaml v1.19.2
	github.com/gorilla/mux v1.8.1
	golang.org/x/text v0.45.0
)
