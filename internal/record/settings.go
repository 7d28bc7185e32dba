package record

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// An environment is a list of NAME=VALUE.
type environment []string

// get returns a variable's value. As in exec.Cmd, the last one counts.
func (e environment) get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (e environment) getEitherCase(name string) string {
	return cmp.Or(e.get(name), e.get(strings.ToUpper(name)))
}

// savedSettings gives the file of each variable that a program may load once it runs. Loaders keep
// what the environment has already, so a variable set by the recorder would silence them.
type savedSettings map[string]string

var assignment = regexp.MustCompile(`(?m)^\x{FEFF}?[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?([^\s"'#]+)`)

// readSavedSettings reads the dotenv files of a command that runs in a folder, and Anthropic's profiles.
func readSavedSettings(folder string, command []string, env environment) savedSettings {
	saved := savedSettings{}
	add := func(name, value, file string) {
		// Which file the program loads is not known, so the value that would send it elsewhere counts.
		isDefault := func(v variable) bool { return v.name == name && v.isDefault(value) }
		if saved[name] == "" && isOn(value) && !slices.ContainsFunc(variables[:], isDefault) {
			saved[name] = file
		}
	}
	for _, file := range dotenvFiles(folder, command) {
		for _, match := range assignment.FindAllSubmatch(readSmallFile(file), -1) {
			add(string(match[1]), string(match[2]), file)
		}
	}
	isProfile := func(name string) bool { return strings.HasSuffix(name, ".json") }
	for _, file := range filesIn(anthropicProfiles(env), isProfile) {
		var profile struct {
			BaseURL string `json:"base_url"`
		}
		if json.Unmarshal(readSmallFile(file), &profile) == nil {
			add("ANTHROPIC_BASE_URL", profile.BaseURL, file)
		}
	}
	return saved
}

// dotenvFiles lists those that the command names, and those of its folder, of its scripts' folders
// and of all above them, where python-dotenv looks.
func dotenvFiles(folder string, command []string) (files []string) {
	folders := []string{folder}
	for _, argument := range command {
		path := strings.TrimPrefix(argument, "--env-file=")
		if !filepath.IsAbs(path) {
			path = filepath.Join(folder, path)
		}
		if _, err := os.Stat(path); err != nil {
			continue
		}
		folders = append(folders, filepath.Dir(path))
		if strings.Contains(filepath.Base(path), ".env") {
			files = append(files, path)
		}
	}
	seen := map[string]bool{}
	for _, folder := range folders {
		for ; !seen[folder]; folder = filepath.Dir(folder) {
			seen[folder] = true
			files = append(files, filesIn(folder, isDotenv)...)
		}
	}
	return files
}

func isDotenv(name string) bool {
	isTemplate := slices.Contains([]string{".example", ".sample", ".template", ".dist"}, filepath.Ext(name))
	return name == ".env" || (strings.HasPrefix(name, ".env.") && !isTemplate)
}

// anthropicProfiles returns the folder in which Anthropic's SDKs find a profile's base URL.
func anthropicProfiles(env environment) string {
	switch own, shared, home := env.get("ANTHROPIC_CONFIG_DIR"), env.get("XDG_CONFIG_HOME"), env.get("HOME"); {
	case own != "":
		return filepath.Join(own, "configs")
	case runtime.GOOS == "windows":
		return filepath.Join(env.get("APPDATA"), "Anthropic", "configs")
	default:
		return filepath.Join(cmp.Or(shared, filepath.Join(home, ".config")), "anthropic", "configs")
	}
}

func filesIn(folder string, wanted func(name string) bool) (files []string) {
	entries, _ := os.ReadDir(folder) // What the recorder cannot read, the program cannot either.
	for _, entry := range entries {
		if wanted(entry.Name()) {
			files = append(files, filepath.Join(folder, entry.Name()))
		}
	}
	return files
}

// readSmallFile returns nil for anything else. A password manager's .env is a pipe, which reading would empty.
func readSmallFile(path string) []byte {
	const largest = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}
