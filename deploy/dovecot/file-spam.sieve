# Runs at delivery, on mail that the user's own rules have not filed.
require ["fileinto", "mailbox", "special-use"];

if header :is "X-Spam-Flag" "YES" {
    # The name is used only if the user has no folder marked \Junk.
    fileinto :specialuse "\\Junk" :create "Junk";
    stop;
}
