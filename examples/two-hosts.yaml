# One cluster on two hosts, whose bridges br0 are on the same network. Put in your own host, key and addresses.
#
#   ssh-keygen -t ed25519 -N '' -f lab-key
#   ssh-copy-id -i lab-key lab@second.example.com       # a user in the libvirt group
#   kubectl -n OPERATOR_NAMESPACE create secret generic second --from-file=ssh-privatekey=lab-key
apiVersion: labcluster.dev/v1alpha1
kind: LabHost
metadata: {name: default} # the operator's own
spec:
  allow: {bridges: [br0]}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabHost
metadata:
  name: second
  labels: {size: big}
spec:
  uri: qemu+ssh://lab@second.example.com/system
  credentialsSecretRef: {name: second}
  hostKey: ssh-ed25519 AAAAReplaceWithTheHostsKey # its /etc/ssh/ssh_host_ed25519_key.pub
  storage: {path: /var/lib/libvirt/images/labs}
  allow: {bridges: [br0]}
---
apiVersion: labcluster.dev/v1alpha1
kind: LabNetwork
metadata: {name: shared}
spec:
  bridge: br0
  cidr: 192.168.1.0/24
  gateway: 192.168.1.1
---
apiVersion: labcluster.dev/v1alpha1
kind: LabCluster
metadata: {name: wide}
spec:
  host: {name: default}
  network: {name: shared}
  controlPlane:
    endpoint: 192.168.1.60 # like the nodes' addresses, free and outside any DHCP range
    nodes: [{address: 192.168.1.61}]
  workers:
    host: {selector: {matchLabels: {size: big}}} # of those that match, the one with the most free memory
    nodes: [{address: 192.168.1.62}, {address: 192.168.1.63}]
