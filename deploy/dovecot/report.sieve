# Runs when a user copies, moves or uploads a message: into Junk is spam, out of it is ham.
require ["copy", "environment", "imapsieve", "regex", "special-use", "variables",
         "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

# A folder marked \Junk or \Trash counts whatever its name. So do these, which mail programs
# make without a mark. Case does not matter.
set "junk" "^(INBOX[./])?(Junk|Junk E-?mail|Spam)$";
set "trash" "^(INBOX[./])?(Trash|Deleted Items|Deleted Messages)([./].*)?$";

if environment :matches "imap.user" "*" {
    set "user" "${1}";
}
if environment :matches "imap.mailbox" "*" {
    set "to" "${1}";
}
if environment :matches "vnd.dovecot.mailbox-from" "*" {
    set "from" "${1}";
}

if anyof (string :comparator "i;ascii-casemap" :regex "${to}" "${junk}",
          specialuse_exists "${to}" "\\Junk") {
    pipe :copy "hamsift-report" ["spam", "${user}"];
    stop;
}

# An upload comes from no folder.
if string :is "${from}" "" {
    stop;
}
if not anyof (string :comparator "i;ascii-casemap" :regex "${from}" "${junk}",
          specialuse_exists "${from}" "\\Junk") {
    stop;
}

# Emptying Junk into Trash, or into a folder inside Trash, does not make it good mail.
if anyof (string :comparator "i;ascii-casemap" :regex "${to}" "${trash}",
          specialuse_exists "${to}" "\\Trash") {
    stop;
}
if string :regex "${to}" "^((INBOX[./])?[^./]+)[./]" {
    if specialuse_exists "${1}" "\\Trash" {
        stop;
    }
}
pipe :copy "hamsift-report" ["ham", "${user}"];
