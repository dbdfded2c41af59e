# Runs at delivery, before the user's own rules, so that spam gets no vacation reply.
require ["fileinto", "mailbox"];

if header :is "X-Spam-Flag" "YES" {
    fileinto :create "Junk";
    stop;
}
