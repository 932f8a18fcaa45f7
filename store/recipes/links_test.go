package recipes_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	anchorsOf := func(page string) (anchors []string) {
		for _, match := range heading.FindAllStringSubmatch(readText(t, page), -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(match[1]), "")
			anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
		}
		return anchors
	}
	code := regexp.MustCompile("(?s)```.*?```|`.*?`")
	for _, page := range append(must(filepath.Glob("../../*/*.md")), must(filepath.Glob("../../*.md"))...) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(readText(t, page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if assert.NotEmpty(t, must(filepath.Glob(target)), "%s links to %s", page, match[1]) && match[2] != "" {
				assert.Contains(t, anchorsOf(target), match[2], "%s links to %s", page, match[1])
			}
		}
	}
}
