# A Debian VM with netem, for libvirt or VirtualBox. See docs/vagrant.md.
#
#   vagrant up
#   vagrant ssh --no-tty -c 'caravan-tar /vagrant/topologies/convoy.yaml' | tar x

Vagrant.configure("2") do |config|
  # The public box registry is closing, so any Debian box can stand in.
  config.vm.box = ENV.fetch("CARAVAN_BOX", "cloud-image/debian-13")
  config.vm.box_url = ENV["CARAVAN_BOX_URL"] if ENV["CARAVAN_BOX_URL"]
  config.vm.hostname = "caravan"

  # rsync needs neither NFS nor guest additions. It goes one way, so caravan-tar brings the results back.
  config.vm.synced_folder ".", "/vagrant",
                          type: "rsync",
                          rsync__exclude: [".git/", "node_modules/", "target/", "runs/"]

  %w[libvirt virtualbox].each do |provider|
    config.vm.provider provider do |machine|
      machine.cpus = Integer(ENV.fetch("CARAVAN_CPUS", 2))
      machine.memory = Integer(ENV.fetch("CARAVAN_MEMORY", 4096))
    end
  end

  config.vm.provision "shell", privileged: false, inline: "bash /vagrant/scripts/provision"
end
