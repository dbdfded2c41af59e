# Runs when a user copies, moves or uploads a message: into Junk is spam, out of it is ham.
require ["copy", "environment", "imapsieve", "regex", "variables",
         "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

# Add your users' names for these folders. Case does not matter.
set "junk" "^(INBOX[./])?(Junk|Junk E-?mail|Spam)$";
set "trash" "^(INBOX[./])?(Trash|Deleted Items|Deleted Messages)([./].*)?$";

if environment :matches "imap.user" "*" {
    set "user" "${1}";
}

if environment :regex "imap.mailbox" "${junk}" {
    pipe :copy "hamsift-report" ["spam", "${user}"];
} elsif allof (environment :regex "vnd.dovecot.mailbox-from" "${junk}",
               # Emptying Junk does not make it good mail.
               not environment :regex "imap.mailbox" "${trash}") {
    pipe :copy "hamsift-report" ["ham", "${user}"];
}
